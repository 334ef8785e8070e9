"""feature_list.json: reading it strictly, and writing it back with everything that it held."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from hashlib import sha256

import msgspec
from msgspec import Struct

from arreio.builds.examples import WorkedExample, examples_in
from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.storage.jsonfile import parse_json

LIST, NOTES, SETUP, SPEC, CHECKS = (
    "feature_list.json",
    "claude-progress.txt",
    "init.sh",
    "app_spec.txt",
    "checks",
)
GUESSED = "guessed"
MAX_FEATURES = 5000
MAX_BYTES = 20_000_000
MAX_CHECK_CHARACTERS = 20_000


class _Written(Struct):
    """An entry as the file spells it, for checking its types before it becomes a `Feature`."""

    description: str
    category: str = "functional"
    steps: list[str] = []
    passes: bool = False
    id: str | int | None = None
    depends_on: list[str | int] | None = None
    check: str | None = None


class Feature(Struct, frozen=True):
    """One thing to build, with the check that proves it and the features that must come first."""

    key: str
    """Its `id`, or else a name made from its description, which outlasts a reordering."""
    number: int
    description: str
    steps: tuple[str, ...]
    passes: bool
    depends_on: tuple[str, ...]
    check: str | None
    source: str = ""
    """The words of the specification that it comes from."""
    examples: tuple[WorkedExample, ...] = ()
    is_guessed: bool = False
    """Whether the output that its examples expect is a model's guess."""
    examples_problem: str = ""

    @property
    def title(self) -> str:
        return f"#{self.number} {shorten(self.description, 70)}"

    @property
    def slug(self) -> str:
        """Safe in a file name, a ref and a command."""
        is_safe = re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,47}", self.key)
        return self.key if is_safe else _name_for(f"{self.key}#")  # Unlike any description's name.


def _name_for(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall("[a-z0-9]+", plain)[:4])[:28].strip("-") or "feature"
    return f"{words}-{sha256(text.encode(errors='replace')).hexdigest()[:5]}"


class FeatureList:
    """The validated features, beside the entries as written, so that unknown fields survive a save."""

    def __init__(self, entries: Sequence[object]) -> None:
        if len(entries) > MAX_FEATURES:
            raise ArreioError(f"{LIST} has over {MAX_FEATURES} features. Split the project.")
        self.entries: list[JsonObject] = []
        self.by_key: dict[str, Feature] = {}
        twins: Counter[str] = Counter()
        for number, entry in enumerate(entries, 1):
            written = _checked(number, entry)
            assert isinstance(entry, dict)
            key = "" if written.id is None else str(written.id).strip()
            if not key:
                text = " ".join(unicodedata.normalize("NFC", written.description).split())
                twins[text] += 1
                key = _name_for(text if twins[text] == 1 else f"{text} {twins[text]}")
            if key in self.by_key:
                raise _bad(number, entry, f"its id {key!r} is also that of entry {self.by_key[key].number}")
            needs = tuple(str(each).strip() for each in written.depends_on or ())
            check = (written.check or "").replace("\r\n", "\n").strip() or None
            source = entry.get("source")
            examples, problem = examples_in(entry.get("examples"))
            self.by_key[key] = Feature(
                key,
                number,
                written.description,
                tuple(written.steps),
                written.passes,
                needs,
                check,
                source if isinstance(source, str) else "",
                examples,
                entry.get(GUESSED) is True,
                problem,
            )
            self.entries.append(entry)
        self.features = list(self.by_key.values())
        self._check_dependencies()

    @classmethod
    def parse(cls, content: bytes) -> "FeatureList":
        if len(content) > MAX_BYTES:
            raise ArreioError(f"{LIST} is over {MAX_BYTES // 10**6} MB. Split the project.")
        entries = parse_json(content, LIST, None)
        if not isinstance(entries, list):
            raise ArreioError(f"{LIST} must hold a JSON array of features: [{{…}}, …].")
        return cls(entries)

    def encode(self) -> bytes:
        return (json.dumps(self.entries, indent=2, ensure_ascii=False) + "\n").encode(
            errors="backslashreplace"
        )

    def changed(self, keys: Collection[str], **fields: object) -> "FeatureList":
        pairs = zip(self.entries, self.features, strict=True)
        return FeatureList([entry | fields if feature.key in keys else entry for entry, feature in pairs])

    def is_ready(self, feature: Feature) -> bool:
        return not feature.passes and all(self.by_key[each].passes for each in feature.depends_on)

    @property
    def guarded(self) -> list[Feature]:
        """Those that pass, and have a check to keep them so."""
        return [each for each in self.features if each.passes and each.check]

    def _check_dependencies(self) -> None:
        for entry, feature in zip(self.entries, self.features, strict=True):
            if unknown := [each for each in feature.depends_on if each not in self.by_key]:
                raise _bad(
                    feature.number, entry, f"depends_on names {unknown[0]!r}, which is no feature's id"
                )
        try:
            TopologicalSorter(
                {each.key: each.depends_on for each in self.features if each.depends_on}
            ).prepare()
        except CycleError as error:
            number, circle = self.by_key[error.args[1][0]].number, " → ".join(reversed(error.args[1]))
            problem = f"depends_on goes in a circle ({shorten(circle, 200)})"
            raise _bad(number, self.entries[number - 1], problem) from error


def _checked(number: int, entry: object) -> _Written:
    for name in entry if isinstance(entry, dict) else ():
        meant = re.sub("^depends.?on$", "depends_on", name.strip().lower())
        if meant != name and meant in _Written.__struct_fields__:
            raise _bad(number, entry, f"{name!r} must be written {meant!r}")
    try:
        written = msgspec.convert(entry, _Written)
        msgspec.json.encode(written)
    except msgspec.ValidationError as error:
        hint = " (true or false, without quotes)" if str(error).endswith("passes`") else ""
        raise _bad(number, entry, f"{str(error).replace('$.', '')}{hint}") from error
    except UnicodeEncodeError as error:
        raise _bad(number, None, "it holds half of a surrogate pair") from error
    if not written.description.strip():
        raise _bad(number, entry, "its description is empty")
    if written.check and ("\0" in written.check or len(written.check) > MAX_CHECK_CHARACTERS):
        raise _bad(number, entry, f"its check holds a NUL, or is too long. Put it in a file under {CHECKS}/")
    return written


def _bad(number: int, entry: object, problem: str) -> ArreioError:
    description = entry.get("description") if isinstance(entry, dict) else None
    named = f" ({shorten(description, 60)})" if isinstance(description, str) and description.strip() else ""
    return ArreioError(f"{LIST}, entry {number}{named}: {problem}.")
