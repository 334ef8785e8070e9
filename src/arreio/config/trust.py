"""What the user has decided about a folder: that its settings may act, and which rules to always allow.

It is kept in the data folder, which neither a cloned project nor a sandboxed command can write.
"""

import json
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.hashing import sha256
from arreio.core.messages import JsonObject
from arreio.core.text import well_formed
from arreio.storage.files import write_atomically
from arreio.storage.folders import data_folder, key_for, make_private
from arreio.storage.jsonfile import read_stored

FORMAT_VERSION = 1


class Decisions(Struct):
    """The stored answers for one folder."""

    version: int = FORMAT_VERSION
    project: str = ""
    trusted: dict[str, str] = {}
    """For each setting that needs trust, a digest of the value that was trusted."""
    allow: list[str] = []


def decisions_path(project: Path) -> Path:
    return data_folder() / "projects" / f"{key_for(project)}.json"


def load_decisions(project: Path) -> Decisions:
    path = decisions_path(project)
    if not path.is_file():
        return Decisions(project=well_formed(str(project)))
    return read_stored(path, Decisions, FORMAT_VERSION, "Delete it to be asked again.")


def digest(value: object) -> str:
    """Of the meaning, so that reformatting a file is no change."""
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def record_trust(project: Path, values: JsonObject) -> None:
    decisions = load_decisions(project)
    decisions.trusted |= {name: digest(value) for name, value in values.items()}
    _save(project, decisions)


class Trust:
    """Decides, for each thing in a project that could act on the user's behalf, whether it may."""

    def __init__(self, project: Path, is_granted: bool) -> None:
        """With `is_granted`, whatever is found from now until `settle` is trusted and remembered."""
        self.withheld: JsonObject = {}
        self._project = project
        self._is_granted = is_granted
        self._trusted = load_decisions(project).trusted
        self._noticed: set[str] = set()

    def allows(self, name: str, value: object) -> bool:
        name = well_formed(name)
        if self._trusted.get(name) != digest(value):
            if not self._is_granted:
                self.withheld[name] = value
                return False
            self._trusted[name] = digest(value)
            record_trust(self._project, {name: value})
        return True

    def settle(self) -> None:
        """What the agent writes later in the session was not there when the user gave their word."""
        self._is_granted = False

    def take_notice(self) -> list[str]:
        names = [name for name in self.withheld if name not in self._noticed]
        self._noticed.update(names)
        return [f"Left out until you trust this folder (--trust): {'; '.join(names)}."] if names else []


def record_allowed(project: Path, rules: tuple[str, ...]) -> None:
    decisions = load_decisions(project)
    decisions.allow = list(dict.fromkeys([*decisions.allow, *rules]))
    _save(project, decisions)


def _save(project: Path, decisions: Decisions) -> None:
    path = decisions_path(project)
    make_private(path.parent)
    write_atomically(path, msgspec.json.format(msgspec.json.encode(decisions)), new_mode=0o600)
