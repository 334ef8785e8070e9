"""Everyday shell commands, picked by the words of a request and filled with the folder's own names.

A small model knows few programs, but it can copy a command that it is shown.
"""

import math
import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache
from importlib.resources import files

from msgspec import Struct

from arreio.extensions.file_names import is_named, meant
from arreio.finding.words import (
    FILLERS,
    asks_for_change,
    asks_for_facts,
    asks_for_removal,
    file_kinds,
    quoted_texts,
    stems,
    telling_stems,
    without_quotations,
)

MAX_SHOWN = 2
NEARLY = 0.9
WEAKEST = 1.1
WEAKEST_SHOWN = 1.4
VAGUE_WEIGHT = 0.2
SLOT_WEIGHT = 0.25
"""These four are in units of one word that only one command has."""
VERB_WEIGHT = 1.3
_VAGUE = (
    "keep",
    "one",
    "each",
    "only",
    "not",
    "but",
    "most",
    "many",
    "write",
    "save",
    "put",
    "new",
    "text",
    "print",
)
_NAME = re.compile(r"(?<![\w/.*-])[\w/-]+((?:\.tar)?\.[a-z]\w{0,4})(?![\w(]|\.\w)")
_PLACEHOLDER = re.compile(r"\b(FILE2?|NEW|DIR|TEXT|OTHER|EXT|N|M)\b|(?<=[+-])N(?=[kc]\b)")
_CALLED = re.compile(r"(?i)\b(?:called|named|chamad[oa])\s+([\w/-]+)(?![\w/-]|\.\w)")
_ONE_FOLDER = re.compile(r"(?i)\b(?:folder|directory|pasta|diret[oó]rio)\b")
_KNOWN = re.compile(r"\n(mkdir|touch|cp|mv|rm) ")
_SEPARATOR = re.compile(r"(?<= -[Fdt]),")
_PLAIN = re.compile(r"[\w ,.:!?-]+")
_DELETES = re.compile(r"^rm |-delete")


class ShellHint(Struct, frozen=True):
    """One line of `shell_reference.txt`."""

    command: str
    changes: bool
    purpose: str
    cues: frozenset[str]


@cache
def _reference() -> tuple[list[ShellHint], dict[str, float]]:
    """With the weight of each cue."""
    hints = []
    for line in files(__package__).joinpath("shell_reference.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            command, kind, purpose, cues = line.split(" ¦ ")
            words = stems(cues) | telling_stems(_PLACEHOLDER.sub("", purpose))
            hints.append(ShellHint(command, kind == "changes", purpose, frozenset(words)))
    uses = Counter(cue for hint in hints for cue in hint.cues)
    weights = {cue: math.sqrt(1 - math.log(count, len(hints))) for cue, count in uses.items()}
    return hints, weights | dict.fromkeys(stems(" ".join([*FILLERS, *_VAGUE])), VAGUE_WEIGHT)


def best_fits(
    request: str, present: Sequence[str], read: Callable[[str], str], beside: Collection[str] = ()
) -> list[tuple[float, str]]:
    """Each a score, and a comment with its command. The stems `beside` count for nothing.

    `present` are the folder's paths, with a slash after a folder's.
    """
    hints, weights = _reference()
    wanted, values = stems(_without_names(request)).difference(beside), _values(request, present)
    if "DIR" in values:  # In "the glazes folder", that word says what `glazes` is, and not what to do.
        wanted -= stems(" ".join(_ONE_FOLDER.findall(request)))
    path = "".join(shlex.split(values.get("FILE", "")))
    header = read(path).lstrip("\n").partition("\n")[0] if path.lower().endswith(".csv") else ""
    comma = max(",;", key=header.count)
    if columns := _columns(request, values, header.split(comma)):
        values = {slot: value for slot, value in values.items() if slot not in ("N", "M")} | columns
        wanted.add("csv")
    verb = stems(request.partition(" ")[0])
    weights = {each: weights.get(each, 0) * (VERB_WEIGHT if each in verb else 1) for each in wanted}
    scored = [
        (sum(weights[each] for each in sorted(wanted & hint.cues)) + _fit(command, values), command, hint)
        for hint in hints
        if (command := _adapted(hint, request, values))
    ]
    scored.sort(key=lambda each: -each[0])
    return [
        (score, _filled(f"# {hint.purpose}\n{_SEPARATOR.sub(shlex.quote(comma), command)}", values))
        for score, command, hint in scored[:MAX_SHOWN]
        if score >= max(WEAKEST, NEARLY * scored[0][0])
    ]


def worth_showing(fits: Sequence[tuple[float, str]]) -> list[str]:
    """A model knows the plainest programs. Shown one, it copies that, and forgets the rest of the request."""
    if fits and _KNOWN.search(fits[0][1]):
        return []
    return [hint for score, hint in fits if score >= WEAKEST_SHOWN]


def placeholder_in(command: str, request: str) -> str | None:
    """One that the model copied with the rest."""
    copied = set(re.findall(r"(?<![$\w])(?:FILE2?|NEW|DIR|TEXT|OTHER|EXT)\b", command))
    return min((each for each in copied if each not in request), default=None)


def _adapted(hint: ShellHint, request: str, values: dict[str, str]) -> str | None:
    """The command, saving its result where the request says. `None` if it is of the wrong sort."""
    if asks_for_facts(request):
        return None if hint.changes else hint.command
    if _DELETES.search(hint.command) and not asks_for_removal(request):
        return None
    if "NEW" not in values and hint.command.endswith(" FILE > NEW"):
        return hint.command.removesuffix("NEW") + "FILE.new && mv FILE.new FILE"
    if "NEW" in values and hint.changes and hint.command.endswith(" ."):
        return hint.command.removesuffix(".") + "NEW"
    if "NEW" not in values or "NEW" in hint.command:
        return hint.command if hint.changes or not asks_for_change(request) else None
    if hint.changes and not hint.command.startswith("sed -i"):
        return None
    return hint.command.replace("sed -i", "sed") + " > NEW"


def _fit(command: str, values: dict[str, str]) -> float:
    """A command should take what the request gives, and need no file that it lacks."""
    slots = {found[0] for found in _PLACEHOLDER.finditer(command)}
    lacking = slots & {"FILE", "FILE2"} - values.keys()
    return SLOT_WEIGHT * (
        len(slots & values.keys()) - len(values.keys() - slots - {"NEW"}) - 2 * len(lacking)
    )


def _without_names(request: str) -> str:
    """A file's suffix says what can be done to it. Its name, like a quotation, only misleads."""
    return _NAME.sub(r"\1", without_quotations(request))


def _values(request: str, present: Sequence[str]) -> dict[str, str]:
    """What the request gives for the placeholders, in its order."""
    new = [
        each[0] for each in _NAME.finditer(request) if not any(is_named(each[0], path) for path in present)
    ]
    new += [each for each in _CALLED.findall(request) if not any(is_named(each, path) for path in present)]
    paths = meant(request.replace(new[0], "") if new else request, present)
    paths.sort(key=lambda path: request.find(path.rstrip("/").rpartition("/")[2]))
    existing = [path for path in paths if not path.endswith("/")]
    if not all(is_named(path, request) for path in existing) and len(existing) > 1:
        existing = []
    numbers = re.findall(r"(?<![\w.,:-])\d+(?![\w:-]|[.,]\d)", _without_names(request))
    values = {
        "FILE": shlex.join(existing[:1]),
        "FILE2": shlex.join(existing[1:]),
        "DIR": shlex.join([path.rstrip("/") for path in paths if path.endswith("/")][:1]),
        "NEW": shlex.join(new[:1]),
        "TEXT": "".join(
            each for each in quoted_texts(request)[:1] if _PLAIN.fullmatch(each) and each not in paths
        ),
        "EXT": "".join(file_kinds(request)[:1]),
        "N": "".join(numbers[:1]),
        "M": "".join(numbers[1:2]),
    }
    return {slot: value for slot, value in values.items() if value}


def _columns(request: str, values: dict[str, str], heads: list[str]) -> dict[str, str]:
    """The numbers of the CSV columns that the request names, and then any number that it gives."""
    wanted = stems(_without_names(request))
    numbers = [str(at) for at, head in enumerate(heads, 1) if stems(head) & wanted]
    given = [values["N"]] if numbers and "N" in values else []
    return dict(zip("NM", numbers + given, strict=False)) if len(numbers) < len(heads) else {}


def _filled(text: str, values: dict[str, str]) -> str:
    if "NEW" in values:  # The name brings its own suffix.
        text = re.sub(r"\bNEW(\.\w+)+", "NEW", text)
    return _PLACEHOLDER.sub(lambda found: values.get(found[0], found[0]), text)
