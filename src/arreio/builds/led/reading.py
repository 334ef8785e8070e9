"""The examples that a requirement spells out, as people write them in English and Portuguese."""

import re

from msgspec import Struct
from msgspec.structs import replace

from arreio.builds.examples import ANY_FAILURE, WorkedExample
from arreio.finding.words import FILLERS, plain

MAX_REQUIREMENT_CHARACTERS = 2000
_SCRIPT = r"[\w./-]+\.(?:py|[cm]?js|sh)\b"
_LAUNCH = rf"(?:python3?|node|bash|sh) {_SCRIPT}|python3? -m [\w.]+|\./[\w./-]+"
_QUOTED = r"""`([^`]*)`|"([^"]*)"|“([^”]*)”|(?<!\w)'([^']*)'(?!\w)"""
_PIPE = r"""(?:\b(?:echo|printf|seq) (?>"[^"]*"|'[^']*'|[^|&;`"'])*+(?:\||&&|;) *)?"""
_SAYS = (
    r"(?:-{1,2}>|=>|→|#|(?<![\w-])(?:(?:should|must|will|deve) )?"
    r"(?:prints?|outputs?|gives?|shows?|says?|writes?"
    r"|returns?|displays?|yields?|produces?|answers?|imprim\w+|mostr\w+|exib\w+|escrev\w+|devolv\w+|retorn\w+"
    r"|respond\w+|dá|diz)\b)"
)
_FAILS = r"(?:(?:should|must|deve) )?(?:exits?|fails?|sai|sair|termina|falha)\b"
_ARGUMENTS = (
    rf"""(?: +(?!{_SAYS}|{_FAILS}|\(|(?:then|and then|also|e depois)\b)(?>"[^"]*"|'[^']*'|[^\s`"'])++)*"""
)
_EXIT = re.compile(
    r"(?i)\b(?:exit\w*|status|code|c[oó]digo|sai|termina)\b"
    r"(?: (?:with|code|status|of|is|com|o|c[oó]digo|de|sa[ií]da))*[ :=]+`?(\d{1,3})\b"
)
_NON_ZERO = re.compile(r"(?i)non-?zero|exits? with an error|\bfails\b|diferente de zero|com erro")
_STDERR = re.compile(r"(?i)stderr|standard error|sa[ií]da de erro")
_REMARK = re.compile(
    r" \(|;| - | — |,? (?:and|e) (?:then )?(?:exit|sai|termina)"
    r"|, (?:exit|with|always|which|the|that|com|que|o|a)\b"
    r"| (?:to|on|no|na|em) (?:stderr|stdout|standard)| because | since | porque "
)
_DESCRIBES = {
    "one",
    "two",
    "three",
    "ten",
    "each",
    "every",
    "nothing",
    "its",
    "duas",
    "dez",
    "tres",
    "cada",
    "nada",
}
_JUST = re.compile(r"^[\s:]*(?:(?:only|just|exactly|so|só|apenas|exatamente|somente) )?")
_RANGE = re.compile(
    r"\b(?:from|through|first|last|start\w*|includ\w+|among|de|até|primeira|última|inclui)\b|…|\.\.\."
)
_AS_IN = re.compile(
    r"(?i)[\s,:;(]*+(?:(?:for (?:example|instance)|e\.g\."
    r"|as in|like|such as|with|por exemplo|ex\.|como em)[\s,:]*+)*$"
)
_ABOUT_ANOTHER_CASE = re.compile(r"(?i)\b(otherwise|but|unless|never|sen[aã]o|mas|nunca)\b")
_CALL = re.compile(
    rf"`?\b(?P<call>(?P<name>[a-z_]\w*)\((?>[^()]|\([^()]*\))*+\))`? *(?:==|is\b|é\b|{_SAYS}) *`?"
)
_VALUE = re.compile(r"""["'][^"']*["']|\[.*\]|\{.*\}|\(.*\)|-?\d+(\.\d+)?|True|False|None|true|false|null""")


class Program(Struct, frozen=True):
    """What a specification's examples run."""

    launch: str
    """As in `python3 tally.py`."""
    path: str


def program_in(spec: str) -> Program | None:
    if found := re.search(_LAUNCH, spec):
        launch = found[0].rstrip(".")
        name = launch.split()[-1].removeprefix("./")
        return Program(launch, name.replace(".", "/") + ".py" if " -m " in launch else name)
    names = re.findall(r"(?m)(?:`|^\s*\$ |\| )([a-z][\w.-]*) [^`\n]", spec)
    common = max((each for each in names if each not in ("echo", "printf")), key=names.count, default="")
    script = re.search(_SCRIPT, spec)
    if names.count(common) > 1 and not (script and script[0] != common and common not in script[0]):
        return Program(common, common)
    if script:
        return Program(f"{'python3' if script[0].endswith('.py') else 'node'} {script[0]}", script[0])
    return None


def spelled_out(text: str, program: Program) -> list[WorkedExample]:
    """A command with nothing said about it only prepares for the next."""
    text = text[:MAX_REQUIREMENT_CHARACTERS]
    if text.startswith("$ "):
        return [_transcript(text)]
    launch = rf"(?:{_LAUNCH}|(?<![\w.-]){re.escape(program.launch)}(?= ))"
    spans = list(re.finditer(rf"`([^`]*?{launch}[^`]*)`|(?<!`)({_PIPE}(?:{_LAUNCH}){_ARGUMENTS})", text))
    examples = []
    for found, following in zip(spans, [*spans[1:], None], strict=False):
        command = found[1].removeprefix("$ ") if found[1] else re.sub(r"[,:]$|(?<=[\w\"'])\.$", "", found[2])
        said = text[found.end() : following.start() if following else None]
        stated = expectation(command, said)
        if len(spans) == 1:
            stated = _with_what_leads_in(stated, command, text[: found.start()])
        examples.append(stated or WorkedExample(command, match="any"))
    return examples


def _with_what_leads_in(stated: WorkedExample | None, command: str, before: str) -> WorkedExample | None:
    """People also give the result first: `it says "no" and exits 1, as in COMMAND`."""
    before = _AS_IN.sub("", before)
    earlier = expectation(command, before)
    if stated and earlier and earlier.exit and not stated.exit and not _ABOUT_ANOTHER_CASE.search(before):
        return replace(earlier, output=stated.output.partition("\n")[0])
    if stated or (earlier and earlier.exit):
        return stated or earlier
    quoted = re.findall(rf"(?:{_SAYS}|\b(?:gets?|fica)\b) (?:{_QUOTED})", before)
    return WorkedExample(command, "".join(quoted[0])) if len(quoted) == 1 else None


def expectation(command: str, said: str) -> WorkedExample | None:
    """What `said` gives of the output and the exit code, word for word."""
    said = said.replace("\xa0", " ")
    found = _EXIT.search(said)
    code = int(found[1]) if found else ANY_FAILURE if _NON_ZERO.search(said) else 0
    verb = re.search(_SAYS, said)
    lines, is_whole = _output(said[verb.end() :]) if verb else ([], False)
    if code or _STDERR.search(said):
        return WorkedExample(
            command, "\n".join(lines[:1]), "stderr" if _STDERR.search(said) else "says", code
        )
    return WorkedExample(command, "\n".join(lines), "is" if is_whole else "lines") if lines else None


def called(text: str, module: str) -> list[WorkedExample]:
    """For a library, whose examples are calls."""
    examples = []
    for found in _CALL.finditer(text[:MAX_REQUIREMENT_CHARACTERS]):
        if value := _VALUE.match(re.split(r"`|[,;] (?:and )?\w+\(| and \w+\(", text[found.end() :])[0]):
            name, call, stem = found["name"], found["call"], module.rpartition(".")[0]
            if module.endswith(".py"):
                code = f"from {stem.replace('/', '.')} import {name}\nassert {call} == {value[0]}, {call}"
            else:
                code = f"const {{ {name} }} = require('./{module}');\nassert.deepEqual({call}, {value[0]});"
            examples.append(
                WorkedExample("python3 -" if module.endswith(".py") else "node -", match="any", input=code)
            )
    return examples


def _transcript(text: str) -> WorkedExample:
    command, *lines = text.removeprefix("$ ").split("\n")
    command, shows_code = re.subn(r" *; *echo \"?\$\?\"?$", "", command)
    if shows_code and lines and lines[-1].isdecimal():
        code = int(lines.pop())
    elif lines and (found := re.fullmatch(r"(?i)\W*exit\w*( code| status)?\W+(\d+)\W*", lines[-1])):
        code, lines = int(found[2]), lines[:-1]
    else:
        code = 0
    if not lines and (inline := re.search(rf" +{_SAYS} ", command)):
        return expectation(command[: inline.start()], command[inline.start() :]) or WorkedExample(command)
    return WorkedExample(command, "\n".join(lines), "says" if code else "is" if lines else "any", code)


def _output(said: str) -> tuple[list[str], bool]:
    """The lines, and whether they are all that is printed."""
    said = _JUST.sub("", said)
    masked = re.sub(_QUOTED, lambda found: "\0" * len(found[0]), said)
    remark = _REMARK.search(masked, max(masked.find("\0"), 0))
    end = remark.start() if remark else len(said)
    if quoted := ["".join(each) for each in re.findall(_QUOTED, said[:end])]:
        between = masked[:end].replace("\0", "")
        return "\n".join(quoted).replace("\\n", "\n").split("\n"), not _RANGE.search(between.split(" of ")[0])
    value = re.sub(r"(?<!\.[A-Z])\.$", "", said[:end].strip())
    first = plain(value).partition(" ")[0]
    if " " in value and first in FILLERS | _DESCRIBES:
        value = value.partition(": ")[2]
    if several := re.fullmatch(r"(.+?),? (?:on (?:separate|\w+) lines|one per line|um por linha)", value):
        return re.split(r",? (?:and then|and|then|e) |, ", several[1]), True
    return value.split("\\n") if value and value not in _DESCRIBES else [], True
