"""Does tuning builds with each of a small model's aids off, one at a time.

python benchmarks/build_aids.py MODEL FOLDER [AID…]

FOLDER keeps the results and the replies, so a run resumes, and an aid costs only the requests it changes.
"""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace
from real_builds import load, result_of

from arreio.agent.project import Project
from arreio.builds.led import cases, library, tool
from arreio.cli.main import main as arreio

FUNCTION, TOOL = library.FunctionWriter, tool.ToolWriter


def first_line(function):
    return lambda *arguments: function(*arguments).partition("\n")[0]


AIDS = {
    "cases": [(TOOL, "_asks_for_a_case", lambda *_: False)],
    "catching": [(TOOL, "_refusing", lambda *_: iter(()))],
    "shapes": [
        (cases, "_parts", lambda *_: []),
        (cases.Case, "_picks_lines", lambda _: False),
        (tool, "_building_on", lambda *_: ""),
        (TOOL, "_for_each_argument", lambda *_: iter(())),
        (TOOL, "_refusal_to_ask", lambda *_: None),
    ],
    "touch-ups": [(library, "touched_up", lambda *_: ())],
    "docstrings": [(each, "_head", first_line(each._head)) for each in (FUNCTION, TOOL)],
}
BRIEFS = {
    "cases": ["csvtool", "count", "imc"],
    "catching": ["csvtool", "count", "imc"],
    "shapes": ["logs", "bars", "daytime"],
    "touch-ups": ["units"],
    "docstrings": ["textkit", "calc"],
}
"""Those that each aid was written for."""


def build_here(aid, replies, *words):
    open_model = Project.open_model

    def open_recorded(project, *arguments, **named):
        return open_model(replace(project, replies=Path(replies)), *arguments, **named)

    with ExitStack() as stack:
        for owner, name, stand_in in [(Project, "open_model", open_recorded), *AIDS.get(aid, [])]:
            stack.enter_context(patch.object(owner, name, stand_in))
        return arreio(list(words))


def score(aid, names, options):
    """The requirements that work on other input, their number, and the tokens spent."""
    briefs, program = load("tuning"), [__file__, "--without", aid, options.folder / "replies"]
    results = [result_of(options.folder / aid / name, briefs[name], options.model, program) for name in names]
    tried = [works for each in results for works in each["hidden"]]
    return sum(tried), len(tried), sum(each["tokens"] for each in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("aids", nargs="*", metavar="AID", help=f"of: {', '.join(AIDS)}")
    options = parser.parse_intermixed_args()
    if unknown := set(options.aids) - set(AIDS):
        parser.error(f"no such aid: {', '.join(sorted(unknown))}")
    print(f"{'Aid':<14}{'Requirements':>13}{'Work with, without':>20}{'Tokens with, without':>22}")
    for aid in options.aids or AIDS:
        names = BRIEFS[aid]
        (work, total, tokens), (left, _, spent) = score("nothing", names, options), score(aid, names, options)
        print(f"{aid:<14}{total:>13}{work:>15}{left:>5}{tokens:>14}{spent:>8}", flush=True)


if __name__ == "__main__":
    sys.exit(build_here(*sys.argv[2:]) if sys.argv[1:2] == ["--without"] else main())
