"""The shape of a program's command line, as its examples show it: subcommands, flags and input."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from arreio.builds.examples import WorkedExample
from arreio.builds.features import Feature
from arreio.builds.led.input_files import InputFile, made_first, printed_by
from arreio.builds.led.reading import Program
from arreio.finding.words import words

_FLAG = re.compile(r"--?[a-z][\w-]*")
NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DATA_FILE = re.compile(
    r"(?i)\b(keep|kept|stor|sav|persist|remember|guard|salv|armazen|grav|liv)\w*\b[^\n]{0,60}?"
    r"(?<![\w/~])(?P<name>[\w.-]+\.(json|txt))\b"
)
_DEFAULT = re.compile(
    r"(?i)(\d+) (?:by default|por padr)|(?:default|padr[aã]o)\w*(?: to| is| of| é| de|:)? `?(\d+)"
)


class ShellCall(Struct, frozen=True):
    """One example's command, taken apart."""

    before: str
    """Up to the program's name, with any pipe into it."""
    words: list[str]
    input: str | None
    file: InputFile | None = None
    """Where the input comes from, if not from stdin. Its name is not among the words."""


class Use(Struct, frozen=True):
    """An example, as a call of one subcommand's function."""

    feature: Feature
    example: WorkedExample
    command: str | None
    """None if the program has no such subcommand."""
    call: ShellCall


class Flag(Struct, frozen=True):
    """An option of the command line, which the function gets as a parameter."""

    spelling: str
    kind: str
    """`switch`, `number` or `text`."""
    default: str | None = None

    @property
    def name(self) -> str:
        return re.sub(r"\W", "_", self.spelling.lstrip("-"))


class Route(Struct, frozen=True):
    """A subcommand, or the whole of a program that has none. One function does its work."""

    command: str
    flags: list[Flag]
    reads_input: bool
    argument: str = "args"
    """The parameter for its plain arguments: `args` for a list, `value` for just one, or nothing."""


def data_file(spec: str) -> str | None:
    """Where the program is to keep its data between runs."""
    found = _DATA_FILE.search(spec)
    return found["name"] if found else None


def invocation_of(example: WorkedExample, program: Program) -> ShellCall | None:
    """None for what is more than the program, perhaps with text piped in or put in a file first."""
    if made := made_first(example.command):
        name, text, rest = made
        if not (call := invocation_of(replace(example, command=rest), program)) or call.input is not None:
            return None
        place = call.words.index(name) if name in call.words else None
        is_last = bool(place) and call.words[-1] == name
        before = example.command.removesuffix(rest) + call.before + (f" {name}" if place == 0 else "")
        words = [each for each in call.words if each != name]
        return ShellCall(before, words, text, InputFile(name, -1 if is_last else place))
    found = re.fullmatch(
        rf"(?s)((?:(.*)\| *)?(?:\w+ |\./)?{re.escape(program.launch.split()[-1])})( .*)?", example.command
    )
    if not found:
        return None
    with suppress(ValueError):
        arguments = shlex.split(found[3] or "")
        piped = shlex.split(found[2]) if found[2] else []
        if {"|", "<", ">", "&&", ";"}.isdisjoint(arguments) and piped[:1] in ([], ["echo"], ["printf"]):
            given = printed_by(piped) if piped else example.input or None
            split = [
                part
                for each in arguments
                for part in (each.split("=", 1) if each.startswith("--") else [each])
            ]
            return ShellCall(found[1], split, given)
    return None


def subcommands(examples: Sequence[WorkedExample], program: Program) -> list[str]:
    """The first words, unless they are the program's data."""
    runs = [(call, each) for each in examples if not each.exit and (call := invocation_of(each, program))]
    firsts = [call.words[0] if call.words else "" for call, _ in runs]
    names = list(dict.fromkeys(firsts))
    if not all(re.fullmatch(r"[a-z][a-z0-9_-]*", each) for each in names):
        return []
    are_alone = all(len(call.words) == 1 and call.input is None for call, _ in runs)
    echoed = [
        {name, name[::-1]} & set(words(each.output)) for name, (_, each) in zip(firsts, runs, strict=True)
    ]
    return names if len(runs) > 1 and not are_alone and not all(echoed) else []


def route_for(command: str, calls: Sequence[ShellCall], spec: str) -> Route:
    """`calls` hold its arguments, without the subcommand."""
    counts = [len(each.words) for each in calls if not any(map(_FLAG.fullmatch, each.words))]
    flags: dict[str, Flag] = {}
    for call in calls:
        for spelling, value in _flags_of(call, min(counts, default=None)).items():
            kind = "switch" if value is None else "number" if NUMBER.fullmatch(value) else "text"
            stated = _DEFAULT.search(spec) if kind == "number" else None
            flags.setdefault(spelling, Flag(spelling, kind, stated[1] or stated[2] if stated else None))
    route = Route(command, list(flags.values()), any(each.input is not None for each in calls))
    # Given a list that always has one item, a small model loops over the wrong thing.
    plain_counts = {len(split_arguments(each, route)[0]) for each in calls}
    return replace(route, argument="" if plain_counts == {0} else "value" if plain_counts == {1} else "args")


def split_arguments(call: ShellCall, route: Route) -> tuple[list[str], dict[str, str | None]]:
    """The plain arguments, and each flag's value."""
    kinds = {each.spelling: each.kind for each in route.flags}
    plain, values, waiting = [], dict[str, str | None](), list(call.words)
    while waiting:
        word = waiting.pop(0)
        if word not in kinds:
            plain.append(word)
        else:
            values[word] = waiting.pop(0) if kinds[word] != "switch" and waiting else None
    return plain, values


def sources_of(call: ShellCall, route: Route) -> dict[str, str]:
    """From each plain argument to the expression that gives it in the subcommand's function."""
    plain = split_arguments(call, route)[0]
    return {word: "value" if route.argument == "value" else f"args[{at}]" for at, word in enumerate(plain)}


def _flags_of(call: ShellCall, usual_count: int | None) -> dict[str, str | None]:
    """A flag takes the next word if the program would otherwise have more arguments than usual."""
    arguments = call.words
    plain_count = sum(not _FLAG.fullmatch(each) for each in arguments)
    found: dict[str, str | None] = {}
    for at, word in enumerate(arguments):
        if not _FLAG.fullmatch(word):
            continue
        after = [each for each in arguments[at + 1 : at + 3] if not _FLAG.fullmatch(each)]
        has_next = bool(after) and after[0] == arguments[at + 1]
        if usual_count is None:
            is_surplus = has_next and (
                plain_count > 1 or call.input is not None or bool(NUMBER.fullmatch(after[0]))
            )
        else:
            is_a_list = usual_count > 2 and plain_count != usual_count + 1
            is_surplus = plain_count > usual_count and not is_a_list
        found[word] = after[0] if has_next and is_surplus else None
        plain_count -= found[word] is not None
    return found
