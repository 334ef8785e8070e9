"""Runs Arreio without one of the aids that a small model gets in a build.

python benchmarks/build_aids.py AID ARGUMENT…
"""

import sys
from contextlib import ExitStack
from unittest.mock import patch

from arreio.builds.led import cases, commission, library, tool
from arreio.builds.led.source import AFTER_A_FUNCTION
from arreio.cli.main import main
from arreio.rewriting.blocks import opening

FUNCTION, TOOL = library.FunctionWriter, tool.ToolWriter


def rewritten(writer, bench, _, task, head, body):
    start = f"{opening(writer.kind)}\n{head}"
    yield writer.ask(bench, task, start, (*AFTER_A_FUNCTION, "\ndef "), tool.MAX_TOKENS)


def first_line(function):
    return lambda *arguments: function(*arguments).partition("\n")[0]


AIDS = {
    "agreement": [(each, "varied_script", lambda _: None) for each in (FUNCTION, TOOL)],
    "branches": [(TOOL, "_branched", rewritten), (TOOL, "_guarded", rewritten)],
    "cases": [(TOOL, "_asks_for_a_case", lambda *_: False)],
    "catching": [(TOOL, "_refusing", lambda *_: iter(()))],
    "shapes": [
        (cases, "_parts", lambda *_: []),
        (cases.Case, "_picks_lines", lambda _: False),
        (tool, "_building_on", lambda *_: ""),
        (TOOL, "_for_each_argument", lambda *_: iter(())),
        (TOOL, "_refusal_to_ask", lambda *_: None),
        (commission, "is_constant", lambda _: False),
    ],
    "touch-ups": [(library, "touched_up", lambda *_: ())],
    "docstrings": [(each, "_head", first_line(each._head)) for each in (FUNCTION, TOOL)],
}

if __name__ == "__main__":
    with ExitStack() as stack:
        for owner, name, stand_in in AIDS[sys.argv.pop(1)]:
            stack.enter_context(patch.object(owner, name, stand_in))
        sys.exit(main())
