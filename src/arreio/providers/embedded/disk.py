"""The disk that models use, and freeing it. A file that the user named as a model is never touched."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.providers.embedded import store
from arreio.providers.embedded.states import states_folder
from arreio.providers.embedded.store import StoredModel
from arreio.storage.files import open_private, try_lock
from arreio.storage.folders import key_for, make_private


class Holding(Struct, frozen=True):
    """Files that are on disk for one reason."""

    what: str
    paths: list[Path]
    is_needed: bool
    """To run the model."""

    @property
    def size(self) -> int:
        real = {os.path.realpath(path) for path in self.paths}
        return sum(os.path.getsize(path) for path in real if os.path.isfile(path))


def holdings(entry: StoredModel) -> list[Holding]:
    path = Path(entry.path)
    found = [Holding("saved prompts", [*states_folder().glob(f"{key_for(entry.path)}-*/*")], False)]
    if path.parent == store.models_folder():
        found.append(Holding("converted", [path], True))
        if store.is_hub_name(entry.name):
            sources = _in_hub_cache(entry.name.partition(":")[0], "snapshots/*/model*.safetensors")
            found.append(Holding("safetensors in the hub's cache", sources, False))
    elif store.is_hub_name(entry.name):
        stem = path.name.rpartition("-00001-of-")[0]
        shards = [each for each in path.parent.iterdir() if stem and each.name.startswith(f"{stem}-0")]
        projector = [Path(entry.projector)] if entry.projector else []
        found.append(Holding("GGUF in the hub's cache", [*(shards or [path]), *projector], True))
    return [each for each in reversed(found) if each.paths]


def leftovers() -> Holding:
    """Of fetches that were killed, and of models that are gone."""
    entries = store.entries()
    known = {path for entry in entries for holding in holdings(entry) for path in holding.paths}
    folder = store.models_folder()
    paths = [*folder.glob("*.gguf"), *folder.glob("*.partial"), *states_folder().glob("*/*")]
    for repository in store.repositories_tried():
        paths += abandoned_downloads(repository)
    return Holding("left over", [path for path in paths if path not in known], False)


def remove(entry: StoredModel) -> int:
    """Returns the bytes freed. What another of our models still uses stays."""
    with _without_a_fetch():
        others = [each for each in store.entries() if each.name != entry.name]
        shared = {path for other in others for holding in holdings(other) for path in holding.paths}
        paths = [path for holding in holdings(entry) for path in holding.paths if path not in shared]
        store.forget(entry)
        return _delete(paths)


def clean() -> int:
    """Frees all that no model needs in order to run."""
    with _without_a_fetch():
        spare = [holding for entry in store.entries() for holding in holdings(entry) if not holding.is_needed]
        return _delete(path for holding in (*spare, leftovers()) for path in holding.paths)


def abandoned_downloads(repository: str) -> list[Path]:
    """Half-fetched files whose lock in the hub's cache nobody holds."""
    abandoned = []
    for path in _in_hub_cache(repository, "blobs/*.incomplete"):
        lock = path.parents[2] / ".locks" / path.parents[1].name / f"{path.name.partition('.')[0]}.lock"
        if not lock.exists():
            abandoned.append(path)
            continue
        with suppress(OSError), lock.open("rb") as file:
            if try_lock(file):
                abandoned.append(path)
    return abandoned


def _in_hub_cache(repository: str, pattern: str) -> list[Path]:
    if not find_spec("huggingface_hub"):
        return []
    from huggingface_hub.constants import HF_HUB_CACHE

    return sorted(Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}").glob(pattern))


def _delete(paths: Iterable[Path]) -> int:
    freed = 0
    for path in paths:
        real = Path(os.path.realpath(path))
        # In the hub's cache, a file is a link to a blob.
        for each in (real, path) if real.parent.name == "blobs" else (path,):
            with suppress(FileNotFoundError):
                freed += 0 if each.is_symlink() else each.stat().st_size
                each.unlink()
    return freed


@contextmanager
def _without_a_fetch() -> Iterator[None]:
    with open_private(make_private(store.models_folder()) / store.FETCH_LOCK) as lock:
        if not try_lock(lock):
            raise ArreioError("Another Arreio is fetching a model. Try again when it has finished.")
        yield
