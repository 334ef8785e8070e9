"""Inputs that are like an example's, on which candidates that pass it can be compared."""

import ast
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import TypeVar

from arreio.builds.examples import in_a_copy
from arreio.builds.led.command_line import ShellCall
from arreio.finding.outline import language_of

VARIATIONS = 8
CRASH = "<crash>"
"""Stands for the result of an input that the code did not survive."""
SEPARATOR = "<next>"
_Item = TypeVar("_Item")

_PYTHON = """import importlib, sys
sys.path[:0] = [".", "src", "lib"]
function = getattr(importlib.import_module({module!r}), {name!r})
for arguments in {calls!r}:
    try:
        result = repr(function(*arguments))[:200]
    except Exception:
        result = {crash!r}
    print(result, end={separator!r}, flush=True)"""
_JAVASCRIPT = """import({module}).then((exported) => {{
  const call = exported.{name} ?? exported.default.{name};
  for (const values of {calls}) {{
    let result = {crash};
    try {{ result = String(JSON.stringify(call(...values))).slice(0, 200); }} catch {{}}
    process.stdout.write(result + {separator});
  }}
}});"""
_RUN = rf"""try() {{
  out=$(bash -c "$1" 2>&1); code=$?
  [[ $out =~ Traceback|node:internal ]] && printf '{CRASH}' || printf '%s %.100s' $code "$out"
}}"""


def varied(value: object, random: Random) -> object:
    """Of the same shape, and made of the same stuff, so that it is likely to be valid too."""
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        changed = random.choice([value, value + 1, value + 3, value * 2, value // 2, value * 10 + 5])
        return round(changed, 2)
    if isinstance(value, list | tuple):
        items = [varied(each, random) if random.random() < 0.5 else each for each in value]
        return tuple(items) if isinstance(value, tuple) else _rearranged(items, random)
    if isinstance(value, dict):
        return {key: varied(each, random) for key, each in value.items()}
    return _varied_text(value, random) if isinstance(value, str) else value


def _varied_text(text: str, random: Random) -> str:
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text):
        return str(varied(float(text) if "." in text else int(text), random))
    first, *others = text.removesuffix("\n").split("\n")
    if others:  # The first line may be a header.
        lines = _rearranged([_varied_text(each, random) for each in others], random)
        return "\n".join([first, *lines]) + text[len(text.removesuffix("\n")) :]
    if re.search(r"\d", text):
        return re.sub(r"\d(?!\d)", lambda found: random.choice([found[0], str(random.randint(1, 8))]), text)
    words = _rearranged(first.split(" "), random)
    if words and random.random() < 0.5:
        words[-1] = random.choice([words[-1][::-1], words[-1].swapcase(), f"z{words[-1]}a"])
    return " ".join(words) + text[len(first) :]


def _rearranged(items: list[_Item], random: Random) -> list[_Item]:
    if not items:
        return items
    kept = random.choice([items, items[:-1] or items, [*items, *random.choices(items, k=2)]])
    return random.sample(kept, len(kept))


def calls_script(path: str, name: str, tests: str) -> str | None:
    """Prints what a function returns for inputs like those of `tests`. None if they spell none out."""
    known, random = list(_arguments_in(tests, name)), Random(0)
    if not known or not re.search(r"\.(py|[cm]?js)$", path):
        return None
    calls = [
        [varied(each, random) if random.random() < 0.8 else each for each in known[number % len(known)]]
        for number in range(2 * VARIATIONS)
    ]
    if language_of(path) == "python":
        module = re.sub(r"^(src|lib)/|(/__init__)?\.py$", "", path).replace("/", ".")
        code = _PYTHON.format(module=module, name=name, calls=calls, crash=CRASH, separator=SEPARATOR)
        return in_a_copy(shlex.join(["python3", "-c", code]))
    given = {"module": f"./{path}", "calls": calls, "crash": CRASH, "separator": SEPARATOR}
    code = _JAVASCRIPT.format(
        name=name, **{key: json.dumps(each, default=str) for key, each in given.items()}
    )
    return in_a_copy(shlex.join(["node", "-e", code]))


def _arguments_in(tests: str, name: str) -> Iterator[list[object]]:
    for found in re.finditer(rf"\b{name}\(((?:[^()\n]|\([^()\n]*\))+)\)", tests):
        as_python = re.sub(r"(?<=[{,]) *([A-Za-z_]\w*):", r'"\1":', found[1].replace('\\"', '"'))
        as_python = re.sub(r"\b(true|false)\b", lambda word: word[0].title(), as_python)
        with suppress(ValueError, SyntaxError, TypeError):
            yield list(ast.literal_eval(f"({as_python},)"))


def commands_script(launch: str, runs: Sequence[tuple[str, ShellCall]], data_file: str | None) -> str:
    """The same for a tool. `runs` are a feature's examples, each with its subcommand."""
    random = Random(0)
    lines = [_RUN]
    for _ in range(VARIATIONS):
        *before, last = runs
        if data_file:  # More is stored first, and afterwards the earlier commands show what is left.
            commands = [_command(launch, *each, random) for each in before[:1] * 2]
            commands += [_command(launch, *last, random), *(_command(launch, *each, None) for each in before)]
            lines.append(shlex.join(["rm", "-f", "--", data_file]))
        else:
            commands = [_command(launch, *each, random) for each in runs]
        lines += [f"try {shlex.quote(each)}; printf '{SEPARATOR}'" for each in commands]
    return in_a_copy("\n".join(lines))


def _command(launch: str, subcommand: str, call: ShellCall, random: Random | None) -> str:
    words, text = call.words, call.input
    if random:
        # A word that the input holds too, such as a column's name, must go on matching it.
        is_fixed = [re.match(r"--?[a-z]", each) or each in (text or "") for each in words]
        words = [
            each if fixed or random.random() < 0.3 else _varied_text(each, random)
            for each, fixed in zip(words, is_fixed, strict=True)
        ]
        text = text and _varied_text(text, random)
    words = [subcommand, *words] if subcommand else words
    if call.file:
        made = f"printf %s {shlex.quote(text or '')} > {shlex.quote(call.file.name)}"
        return f"{made}; {launch} {shlex.join(call.file.among(words))}"
    arguments = shlex.join(words)
    return f"printf %s {shlex.quote(text or '')} | {launch} {arguments}"
