"""The server's cache on disk, so that no prefix is read twice.

A state is the server's one slot, saved. Beside it stands the trail of the request that filled it. The
server compares a restored state with each prompt, token by token, so a poor choice only costs time. What
would make a state wrong, such as other weights or another build, is in the name of its folder.
"""

import os
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.core.hashing import blake2b
from arreio.core.messages import JsonObject
from arreio.storage.files import write_atomically
from arreio.storage.folders import state_folder

FORMAT_VERSION = 1
_BEFORE_THE_MESSAGES = ("tools", "chat_template_kwargs")


class Trail(Struct, frozen=True):
    """A request without its words: for each message, a digest and the size of all up to there."""

    digests: tuple[str, ...] = ()
    sizes: tuple[int, ...] = ()
    is_fixed: bool = False
    """It is a prefix that many conversations share."""

    @property
    def size(self) -> int:
        return self.sizes[-1] if self.sizes else 0

    def start(self, messages: int) -> "Trail":
        return Trail(self.digests[:messages], self.sizes[:messages], is_fixed=True)

    def shared_with(self, other: "Trail") -> int:
        pairs = zip(self.digests, other.digests, self.sizes, strict=False)
        return max((size for ours, theirs, size in pairs if ours == theirs), default=0)

    def leads_to(self, other: "Trail") -> bool:
        return self.shared_with(other) == self.size


def trail_of(body: JsonObject) -> Trail:
    parts = [msgspec.json.encode(each) for each in body["messages"]]
    parts[0] += msgspec.json.encode([body.get(key) for key in _BEFORE_THE_MESSAGES])
    running, digests = blake2b(digest_size=8), []
    for part in parts:
        running.update(part)
        digests.append(running.hexdigest())
    return Trail(tuple(digests), tuple(accumulate(map(len, parts))))


def states_folder() -> Path:
    """Not in the cache folder, which sandboxed commands can read: a state holds its conversation."""
    return state_folder() / f"prompts{FORMAT_VERSION}"


def read_trail(path: Path) -> Trail:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=Trail)
    return Trail()


def saved_states(folder: Path) -> dict[Path, Trail]:
    return {path: read_trail(path.with_suffix(".json")) for path in folder.glob("*.state")}


def keep(written: Path, trail: Trail, most_bytes: int) -> None:
    """Takes a file that the server has finished. Older states of its conversation, and the least used, go."""
    for path, older in saved_states(written.parent).items():
        if not older.is_fixed and older.leads_to(trail):
            forget(path)
    path = written.with_name(f"{trail.digests[-1]}.state")
    write_atomically(path.with_suffix(".json"), msgspec.json.encode(trail), new_mode=0o600)
    written.chmod(0o600)
    written.replace(path)
    _prune(most_bytes)


def forget(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_suffix(".json").unlink(missing_ok=True)


def _prune(most_bytes: int) -> None:
    """Fixed prefixes stay longest: they are small, and every new conversation needs one."""
    found: list[tuple[bool, float, int, Path]] = []
    for path in states_folder().glob("*/*.state"):
        with suppress(OSError):  # Another model's server may be pruning too.
            facts = os.stat(path)
            found.append(
                (read_trail(path.with_suffix(".json")).is_fixed, facts.st_mtime, facts.st_size, path)
            )
    room, fixed_room = most_bytes, most_bytes // 2
    newest_first = sorted(found, key=lambda each: -each[1])
    for _, _, size, path in (each for each in newest_first if each[0]):
        # Old prefixes must not crowd out every conversation. The newest may take all the room.
        if size <= fixed_room or (room == most_bytes and size <= room):
            room, fixed_room = room - size, fixed_room - size
        else:
            forget(path)
    for _, _, size, path in (each for each in newest_first if not each[0]):
        if size <= room:
            room -= size
        else:
            forget(path)
