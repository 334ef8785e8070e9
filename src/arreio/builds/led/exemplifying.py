"""An example for a requirement that spells out none. The model gives what the words do not."""

import re
import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.api.errands import Workbench
from arreio.builds.examples import WorkedExample
from arreio.builds.led.command_line import NUMBER, invocation_of, subcommands
from arreio.builds.led.reading import Program, expectation
from arreio.core.question import Question
from arreio.finding.words import plain, stems
from arreio.rewriting.functions import mentions

SYSTEM = "You write examples of running a command-line program."
TEMPERATURES = (0, 0.7, 0.7)
SHOWN_EXAMPLES = 3
_UNKNOWN_COMMAND = re.compile(
    r"(?i)\b(unknown|other|unrecogni[sz]ed|invalid|unsupported|outro|outra) "
    r"(sub-?)?(comm?ando?|action|operation|mode)"
    r"|\b(sub)?(comando|opera[cç][aã]o) (desconhecid|inv[aá]lid)|command (that )?(is not|isn't|it does)"
)
_NO_ARGUMENTS = re.compile(r"(?i)\b(no|without( any)?|sem|nenhum) (argument|args|par[aâ]met|command|comando)")
_NO_VALUES = re.compile(
    r"(?i)\b(no|without( any)?|sem|nenhuma?) (numbers?|values?|words?|n[uú]mero|valor|palavra)"
)
_EVERY_COMMAND = re.compile(
    r"(?i)\b(any|every|each|all|qualquer|todo|cada|algum)\w* (os |of the )?"
    r"(sub-?)?(comm?and|operation|opera|argument)"
)
_WRONG_VALUES = (
    (
        r"(not|n't|nao \w+|nao) (an? |um )?(whole |valid )?(num|integer|inteiro)"
        r"|non-?(numeric|number|integer)",
        ("abc", "abc"),
    ),
    (r"negativ|below zero|less than (0|zero)", ("-1", "-1")),
    (r"(?<!non-)(?<!de )\bzero\b", ("0", "0")),
    (
        r"(not|n't|nao) (exist|in |on |esta|found|known)|unknown|no such|desconhecid|inexistente",
        ("nosuch", "9999"),
    ),
)
"""By the requirement's words: what to put in place of a text, and of a number."""
_SHOWN = (
    (
        "$ python3 kiln.py fire 900\nFiring at 900\n\nShow this: a heat above 1300 is refused.",
        "$ python3 kiln.py fire 1500",
    ),
    (
        "$ python3 pots.py --shelf top\n4\n\nShow this: if there is no such shelf, it says so.",
        "$ python3 pots.py --shelf xyz",
    ),
    (
        "$ python3 argila.py 12\n6 kg\n\nShow this: um peso escrito com letras dá erro.",
        "$ python3 argila.py abc",
    ),
)


def exemplified(
    bench: Workbench, text: str, program: Program, known: Sequence[WorkedExample]
) -> tuple[list[WorkedExample], bool]:
    """Nothing, if the model gives no usable one. Also whether the output to expect is the model's guess."""
    stated = expectation("", text)
    working = [each for each in known if not each.exit]
    if stated and stated.exit:
        return [
            replace(stated, command=each) for each in _failing_commands(bench, text, program, working)
        ], False
    named = re.search(r"(?<!\w)--?[a-z][\w-]*|(?<=`)[a-z][\w-]*(?=[` ])|^[a-z][\w-]*(?=:| [A-Z<])", text)
    if not named and working:  # A rule for every run, which no one command shows.
        return [], False
    start = f"{program.launch} {named[0]}" if named else program.launch
    command = _command(bench, text, start, working)
    if not command:
        return [], False
    asked = Question(
        SYSTEM, _context(text, working), start=f"$ {command}", stop=("\n$", "\n\n", "\n`"), max_tokens=60
    )
    output = bench.ask(asked).text.removeprefix(asked.start).partition("\n")[2].strip()
    return [WorkedExample(command, output)] if output else [], True


def _failing_commands(
    bench: Workbench, text: str, program: Program, working: Sequence[WorkedExample]
) -> list[str]:
    """One for each subcommand that the requirement names."""
    names = subcommands(working, program)
    if names and _UNKNOWN_COMMAND.search(text):
        return [f"{program.launch} no-such-command 1"]
    if _NO_ARGUMENTS.search(text) and not any(mentions(text, each) for each in names):
        return [program.launch]
    wanted = stems(text)
    nearest = sorted(working, key=lambda each: -len(wanted & stems(each.command)))
    # In "pop on an empty list", only the first is meant as a subcommand.
    either = "|".join(map(re.escape, names)) or "$^"
    meant = re.search(rf"(?<!the )\b({either})\b(`?(,|,? or|,? and| ou| e) `?({either})\b)*", text)
    if not meant and (everywhere := _for_every_command(text, program, working, names)):
        return everywhere
    starts: dict[str, tuple[str, WorkedExample]] = {}
    for example in nearest:
        call = invocation_of(example, program)
        if call and call.words and call.words[0] in names and meant and mentions(meant[0], call.words[0]):
            starts.setdefault(call.words[0], (f"{call.before} {call.words[0]}", example))
    if not starts:
        call = invocation_of(nearest[0], program) if nearest else None
        is_piped = call is not None and call.before != program.launch
        # What is wrong may be in the input.
        starts[""] = (
            ("" if is_piped else program.launch, nearest[0])
            if nearest
            else (program.launch, WorkedExample(""))
        )
    commands = (
        _spoiled(example, text) or _command(bench, text, start, [example] if example.command else [])
        for start, example in starts.values()
    )
    taken = {each.command for each in working}
    failing = [each for each in commands if program.path in each and each not in taken]
    if failing and names and not meant and _EVERY_COMMAND.search(text):
        return _in_every_command(failing[0], program, working)
    return failing


def _in_every_command(failing: str, program: Program, working: Sequence[WorkedExample]) -> list[str]:
    """The same wrong value for each subcommand whose first argument is written like it."""
    wrong = invocation_of(WorkedExample(failing), program)
    if not wrong or len(wrong.words) < 2:
        return [failing]
    found = {wrong.words[0]: failing}
    for call in filter(None, (invocation_of(each, program) for each in working)):
        if len(call.words) > 1 and len({re.sub(r"\d+", "0", each.words[1]) for each in (call, wrong)}) == 1:
            words = [call.words[0], wrong.words[1], *call.words[2:]]
            found.setdefault(call.words[0], f"{call.before} {shlex.join(words)}")
    return list(found.values())


def _for_every_command(
    text: str, program: Program, working: Sequence[WorkedExample], names: Sequence[str]
) -> list[str]:
    """A refusal that names no subcommand may hold for all that take a value."""
    is_about_numbers = re.search(_WRONG_VALUES[0][0], plain(text).lower())
    found: dict[str, str] = {}
    for example in working:
        call = invocation_of(example, program)
        if not call or len(call.words) <= bool(names):
            continue
        name = call.words[0] if names else ""
        if _NO_VALUES.search(text) and call.input is None:
            found.setdefault(name, f"{call.before} {name}".rstrip())
        elif NUMBER.fullmatch(call.words[-1]) if is_about_numbers else _EVERY_COMMAND.search(text):
            found.setdefault(name, _spoiled(example, text) or "")
    return list(filter(None, found.values()))


def _spoiled(example: WorkedExample, text: str) -> str | None:
    """A working command with its last value made wrong, where the words say how."""
    last = re.search(r"""(?<= )("[^"]*"|'[^']*'|[^\s"'|-][^\s"'|]*)$""", example.command)
    wrong = next(
        (values for pattern, values in _WRONG_VALUES if re.search(pattern, plain(text).lower())), None
    )
    if not last or not wrong or re.fullmatch(r"(?s).*\.(py|[cm]?js|sh)", last[0]):
        return None
    return example.command[: last.start()] + wrong[last[0][0].isdigit()]


def _command(bench: Workbench, text: str, start: str, shown: Sequence[WorkedExample]) -> str:
    taken = {each.command for each in shown}
    for seed, temperature in enumerate(TEMPERATURES):
        question = Question(
            SYSTEM,
            _context(text, shown),
            _SHOWN,
            start=f"$ {start}".rstrip(),
            stop=("\n",),
            max_tokens=50,
            temperature=temperature,
            seed=seed if temperature else None,
        )
        command = bench.ask(question).text.split("\n")[0].removeprefix("$").strip()
        if (
            command not in (*taken, start)
            and not re.search(r"[;&<>`]|\$\(", command)
            and command.count('"') % 2 == 0
        ):
            return command
    return ""


def _context(text: str, shown: Sequence[WorkedExample]) -> str:
    runs = [f"$ {each.command}\n{each.output}" for each in shown[:SHOWN_EXAMPLES]]
    return "\n".join([*runs, "", f"Show this: {text}"]).lstrip()
