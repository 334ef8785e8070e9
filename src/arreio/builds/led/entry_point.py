"""The part of a program that reads its command line. Code writes it, and the model the functions it calls."""

import json
import keyword
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from arreio.builds.examples import WorkedExample
from arreio.builds.led.command_line import NUMBER, Flag, Route
from arreio.builds.led.input_files import InputFile

MARK = "The command line, made from the examples of the specification."

_PYTHON = {
    # A helper comes before those that it uses.
    "to_rows": """def to_rows(text, with_numbers=False):
    def cell(word):
        return to_number(word) if with_numbers and is_number(word or "") else word

    return [{key: cell(row[key]) for key in row} for row in csv.DictReader(text.splitlines())]""",
    "as_text": """def as_text(result):
    if isinstance(result, (list, tuple)):
        return "\\n".join(map(str, result)) if result else None
    return result""",
    "as_number": """def as_number(result):
    if isinstance(result, float):
        return str(round(result, 10)).removesuffix(".0")
    return str(result)""",
    "is_number": """def is_number(word):
    return word.removeprefix("-").replace(".", "", 1).isdecimal()""",
    "take_switch": """def take_switch(args, flag):
    is_given = flag in args
    if is_given:
        args.remove(flag)
    return is_given""",
    "take_value": """def take_value(args, flag, convert, default):
    for at, word in enumerate(args):
        if word == flag and at + 1 < len(args):
            args.pop(at)
            return convert(args.pop(at))
        if word.startswith(flag + "="):
            return convert(args.pop(at).partition("=")[2])
    return default""",
    "to_number": """def to_number(word):
    return float(word) if "." in word else int(word)""",
}
_JAVASCRIPT = {
    "take_switch": """function take_switch(args, flag) {
  const at = args.indexOf(flag);
  if (at >= 0) args.splice(at, 1);
  return at >= 0;
}""",
    "take_value": """function take_value(args, flag, convert, fallback) {
  const at = args.indexOf(flag);
  return at < 0 ? fallback : convert(args.splice(at, 2)[1]);
}""",
}


class Layout(Struct, frozen=True):
    """All that the entry point of one program depends on."""

    stem: str
    is_python: bool
    routes: list[Route]
    data_file: str | None
    data_is_a_map: bool
    refusals: list[WorkedExample]
    """For no subcommand, and then for one that is unknown. Either may be missing."""
    files: list[InputFile] = []
    """How the examples give the input, if it is in a file."""
    missing_file: WorkedExample | None = None

    def function(self, route: Route) -> str:
        return re.sub(r"\W|^(?=\d)", "_", f"{route.command or self.stem}_command")

    def parameters(self, route: Route) -> list[str]:
        given = {route.argument: route.argument, "text": route.reads_input, "saved": self.data_file}
        return [*(name for name in given if given[name]), *(self.parameter(each) for each in route.flags)]

    def parameter(self, flag: Flag) -> str:
        is_taken = keyword.iskeyword(flag.name) or flag.name in _TAKEN_NAMES
        return f"{flag.name}_flag" if is_taken else flag.name


_TAKEN = (
    "args value text saved sum max min len list int float str sorted round range set json print reversed abs "
    "format rows data values word words number numbers case default delete new var switch"
)
_TAKEN_NAMES = set(_TAKEN.split())


def literal(value: object) -> str:
    """Text and lists of text read the same in both languages."""
    return json.dumps(value, ensure_ascii=False)


def refusal_lines(
    example: WorkedExample, is_python: bool, given: Mapping[str, str] | None = None
) -> list[str]:
    """Prints the example's message, and ends with its exit code.

    `given` has the expression for each of the example's arguments, which the message may repeat.
    """
    text, code = example.output or "error", abs(example.exit)
    message = literal(text)
    for word, source in (given or {}).items():
        # Only at its end or in quotes: in "must be over 0", the 0 is no argument.
        if found := re.fullmatch(
            rf"(.*(?:: |['\"]){'|.* ' * (not NUMBER.fullmatch(word))}){re.escape(word)}(['\"]?)", text
        ):
            message = " + ".join([literal(found[1]), source, *([literal(found[2])] if found[2] else [])])
    to_stderr = example.match == "stderr" or not example.output
    if is_python:
        return [f"print({message}{', file=sys.stderr' if to_stderr else ''})", f"sys.exit({code})"]
    return [f"console.{'error' if to_stderr else 'log'}({message});", f"process.exit({code});"]


def entry_point(layout: Layout, functions: str) -> str:
    """With the helpers that it, or `functions`, use."""
    main = _python_main(layout) if layout.is_python else _javascript_main(layout)
    helpers: list[str] = []
    for name, text in (_PYTHON if layout.is_python else _JAVASCRIPT).items():
        if f"{name}(" in "".join([functions, *helpers]) or name in main:
            helpers.append(text)
    if layout.is_python:
        return f"# {MARK}\n" + "\n\n\n".join([*helpers, main, 'if __name__ == "__main__":\n    main()\n'])
    return f"// {MARK}\n" + "\n\n".join([*helpers, main, "main();\n"])


def _statements(layout: Layout, route: Route) -> list[str]:
    """The flags are taken out of the arguments first."""
    declare, end = ("", "") if layout.is_python else ("const ", ";")
    lines = []
    for flag in route.flags:
        if flag.kind == "switch":
            taken = f"take_switch(args, {literal(flag.spelling)})"
        else:
            convert = (("to_number", "str") if layout.is_python else ("Number", "String"))[
                flag.kind == "text"
            ]
            default = flag.default or ("None" if layout.is_python else "null")
            taken = f"take_value(args, {literal(flag.spelling)}, {convert}, {default})"
        lines.append(f"{declare}{layout.parameter(flag)} = {taken}{end}")
    given = {"text": "source.read_text()" if layout.files else "sys.stdin.read()", "value": '" ".join(args)'}
    if not layout.is_python:
        given = {"text": 'fs.readFileSync(0, "utf8")', "value": 'args.join(" ")'}
    arguments = ", ".join(given.get(each, each) for each in layout.parameters(route))
    return [*lines, f"result = {layout.function(route)}({arguments}){end}"]


def _branches(layout: Layout) -> tuple[list[tuple[str, list[str]]], list[str]]:
    """Each subcommand with its statements, and the statements for any other."""
    branches = [(each.command, _statements(layout, each)) for each in layout.routes]
    if not layout.routes or layout.routes[0].command:
        usage = f"usage: {layout.stem} {'|'.join(each.command for each in layout.routes)}"
        refusals: Sequence[WorkedExample] = layout.refusals or [WorkedExample("", usage, "stderr", 2)]
        branches += [("", refusal_lines(each, layout.is_python)) for each in refusals[:-1]]
        return branches, refusal_lines(refusals[-1], layout.is_python)
    return [], branches[0][1]


def _finding_the_file(layout: Layout) -> list[str]:
    """Its name is taken out of the arguments before anything else."""
    if not layout.files:
        return []
    places = {each.place for each in layout.files}
    place = min(places - {-1}, key=lambda each: each or 0, default=-1)
    if place is None:
        name = literal(layout.files[0].name)
    else:
        name = f'sys.argv.pop({place + 1 if place >= 0 else ""}) if sys.argv[{max(place, 0) + 1}:] else ""'
    missing = layout.missing_file or WorkedExample("", "no such file", "stderr", 2)
    names = [word for word in missing.command.split()[2:] if re.fullmatch(r"[\w-]+\.\w+|nosuch", word)]
    refusal = refusal_lines(missing, True, dict.fromkeys(names[-1:], "str(source)"))
    return [
        f"source = pathlib.Path({name})",
        "if not source.is_file():",
        *(f"    {each}" for each in refusal),
    ]


def _python_main(layout: Layout) -> str:
    branches, otherwise = _branches(layout)
    lines = [
        *_finding_the_file(layout),
        'command, *args = sys.argv[1:] or [""]' if branches else "args = sys.argv[1:]",
    ]
    is_json = (layout.data_file or "").endswith(".json")
    if layout.data_file:
        read = "json.loads(store.read_text())" if is_json else "store.read_text().splitlines()"
        empty = "{}" if layout.data_is_a_map else "[]"
        lines += [
            f"store = pathlib.Path({literal(layout.data_file)})",
            f"saved = {read} if store.exists() else {empty}",
        ]
    for at, (command, statements) in enumerate(branches):
        lines += [
            f"{'elif' if at else 'if'} command == {literal(command)}:",
            *(f"    {each}" for each in statements),
        ]
    lines += ["else:", *(f"    {each}" for each in otherwise)] if branches else otherwise
    if layout.data_file:
        lines.append(
            "store.write_text(json.dumps(saved))"
            if is_json
            else 'store.write_text("".join(f"{each}\\n" for each in saved))'
        )
    lines += ["if result is not None:", "    print(result)"]
    return "\n    ".join(["def main():", *lines])


def _javascript_main(layout: Layout) -> str:
    branches, otherwise = _branches(layout)
    lines = [
        f"const {'[command = ' + literal('') + ', ...args]' if branches else 'args'} = process.argv.slice(2);"
    ]
    store, is_json = literal(layout.data_file), (layout.data_file or "").endswith(".json")
    if layout.data_file:
        text = f'fs.readFileSync({store}, "utf8")'
        read = f"JSON.parse({text})" if is_json else f'{text}.split("\\n").filter(Boolean)'
        lines.append(
            f"const saved = fs.existsSync({store}) ? {read} : {'{}' if layout.data_is_a_map else '[]'};"
        )
    lines.append("let result;")
    for at, (command, statements) in enumerate(branches):
        lines += [
            f"{'} else if' if at else 'if'} (command === {literal(command)}) {{",
            *(f"  {each}" for each in statements),
        ]
    lines += ["} else {", *(f"  {each}" for each in otherwise), "}"] if branches else otherwise
    if layout.data_file:
        written = "JSON.stringify(saved)" if is_json else 'saved.map((each) => `${each}\\n`).join("")'
        lines.append(f"fs.writeFileSync({store}, {written});")
    lines.append("if (result !== undefined) console.log(result);")
    return "\n  ".join(["function main() {", *lines]) + "\n}"
