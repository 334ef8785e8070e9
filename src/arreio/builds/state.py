"""What a build knows beyond its commits. It lives in git's folder, which the model cannot write.

Stored format, version 1: only add to these records.
"""

from pathlib import Path

import msgspec
from msgspec import Struct, field

from arreio.core.errors import ArreioError
from arreio.core.messages import JsonObject
from arreio.storage.files import write_atomically

VERSION = 1
REPAIR = " repair"
"""The key of work on a broken project. No feature's key starts with a space."""


class PastAttempt(Struct, omit_defaults=True):
    """Where one attempt can be looked at."""

    outcome: str
    ref: str = ""
    """The commit that it landed, or the ref that keeps it. Empty if it changed nothing."""
    conversations: list[str] = []


class Record(Struct, omit_defaults=True):
    """One feature's history across attempts, which decides when it is set aside."""

    attempts: int = 0
    failures: int = 0
    """Since the feature last changed, or was retried."""
    tokens: int = 0
    fingerprint: str = ""
    last_failure: str = ""
    has_regressed: bool = False
    dispute: str = ""
    flaky: str = ""
    put_back: list[str] = []
    kept: list[str] = []
    """The refs of its failed attempts."""
    history: list[PastAttempt] = []
    hint: str = ""
    """The user's, until the feature passes."""
    doubt: str = ""
    doubted_work: str = ""
    """The ref of the latest attempt that passed its checks in a doubtful way."""
    caveat: str = ""
    """What the user should know about its check."""
    needs_clean: bool = False
    """It has failed in a fresh clone, and passed outside one."""


class Attempt(Struct):
    """While this is stored, the tree may hold a model's unverified work."""

    base: str
    branch: str
    slug: str
    spared: list[str]
    empty_folders: list[str] = []


class Ticket(Struct, frozen=True):
    """A round that is running in another tree."""

    key: str
    base: str
    title: str


class Planning(Struct):
    """A feature list in the making, saved so that planning resumes where it stopped."""

    spec: str
    """The text whose features are being listed."""
    part_characters: int = 0
    steps_done: int = 0
    entries: list[JsonObject] = []


class State(Struct):
    """Everything that a later run needs in order to resume the build, or to recover it after a kill."""

    version: int = VERSION
    records: dict[str, Record] = field(default_factory=dict)
    attempt: Attempt | None = None
    tickets: dict[str, Ticket] = field(default_factory=dict)
    plan: Planning | None = None
    needs_approval: bool = False
    """The user has yet to accept the list."""
    rounds: int = 0
    other_tokens: int = 0
    """Of planning."""
    max_attempts: int = 3
    activity: dict[str, str] = field(default_factory=dict)
    """What each job was doing at its last step."""
    audited: str = ""
    """The last commit on which every check ran."""
    unplanned: list[str] = []
    """Requirements of the specification that no feature cites."""

    def record(self, key: str) -> Record:
        return self.records.setdefault(key, Record())

    def is_set_aside(self, key: str) -> bool:
        record = self.records.get(key)
        return record is not None and (bool(record.dispute) or record.failures >= self.max_attempts)

    def save(self, folder: Path) -> None:
        write_atomically(folder / "build.json", msgspec.json.encode(self))


class _Versioned(Struct):
    """Only the version, so that a newer format is told apart from a damaged file."""

    version: int


def load_state(folder: Path) -> State:
    path = folder / "build.json"
    if not path.exists():
        return State()
    try:
        content = path.read_bytes()
        if msgspec.json.decode(content, type=_Versioned).version > VERSION:
            raise ArreioError(f"{path} was written by a newer Arreio. Upgrade.")
        return msgspec.json.decode(content, type=State)
    except ValueError as error:
        raise ArreioError(
            f"{path} is damaged ({error}). Delete it to lose only counts and reasons."
        ) from error
