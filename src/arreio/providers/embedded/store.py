"""The models that are ready to run, one small JSON entry each. Loads nothing heavy."""

import os
import re
from pathlib import Path

import msgspec
from msgspec import Struct

from arreio.storage.files import write_atomically
from arreio.storage.folders import cache_folder, key_for, make_private

ENTRY_VERSION = 1
FETCH_LOCK = "fetch.lock"


class StoredModel(Struct, frozen=True):
    """A model that is ready to run."""

    name: str
    path: str
    """The GGUF file."""
    projector: str | None = None
    """The vision encoder's GGUF file, for a model that can see."""
    source_stamp: str = ""
    is_default: bool = False
    version: int = ENTRY_VERSION
    why: str = ""
    """It was chosen as the default."""


def is_hub_name(name: str) -> bool:
    """`owner/repository`, with an optional `:QUANTISATION`."""
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?", name)) and not is_local_model(name)


def split_quantisation(name: str) -> tuple[str, str]:
    """A repository or a path, and what follows its colon. A path that has a colon of its own stays whole."""
    source, _, quantisation = name.rpartition(":")
    is_suffix = (
        source and re.fullmatch(r"[\w.-]+", quantisation) and not os.path.exists(os.path.expanduser(name))
    )
    return (source, quantisation) if is_suffix else (name, "")


def is_local_model(name: str) -> bool:
    source, quantisation = split_quantisation(name)
    # Any other suffix is a tag, as in Ollama's qwen3:8b, even beside a folder named qwen3.
    path = Path(os.path.expanduser(source if re.match(r"[qQ]\d", quantisation) else name))
    if name.lower().endswith(".gguf") and ":" not in name:
        return True
    return name.startswith(("/", "./", "../", "~")) or os.path.isfile(path / "config.json")


def canonical(name: str) -> str:
    return os.path.abspath(os.path.expanduser(name)) if is_local_model(name) else name


def models_folder() -> Path:
    return cache_folder() / "models"


def stamp(name: str) -> str:
    """Changes whenever a local model's files do."""
    if not is_local_model(name):
        return ""
    source = Path(split_quantisation(name)[0])
    files = [(file.name, file.stat()) for file in (source, *sorted(source.glob("*"))) if file.is_file()]
    return key_for(repr([(name, facts.st_size, facts.st_mtime_ns) for name, facts in files]))


def entries() -> list[StoredModel]:
    """An entry that cannot be read is as good as absent: fetching the model writes it again."""
    found = []
    for path in sorted(models_folder().glob("*.json")):
        try:
            entry = msgspec.json.decode(path.read_bytes(), type=StoredModel)
        except msgspec.DecodeError:
            continue
        if entry.version == ENTRY_VERSION and all(
            map(os.path.isfile, filter(None, (entry.path, entry.projector)))
        ):
            found.append(entry)
    return found


def find(name: str | None) -> StoredModel | None:
    """The model of that name, or the default, if it is ready and up to date."""
    if name is None:
        return next((entry for entry in entries() if entry.is_default), None)
    name = canonical(name)
    return next((each for each in entries() if each.name == name and each.source_stamp == stamp(name)), None)


def save(entry: StoredModel) -> None:
    if entry.is_default and (old := find(None)) and old.name != entry.name:
        save(msgspec.structs.replace(old, is_default=False, why=""))
    write_atomically(_path_of(entry), msgspec.json.encode(entry))


def forget(entry: StoredModel) -> None:
    _path_of(entry).unlink(missing_ok=True)


def note_repository(repository: str) -> None:
    """So that what a killed download leaves in the hub's cache can be told from other programs' files."""
    (make_private(models_folder() / "tried") / repository.replace("/", "--")).touch()


def repositories_tried() -> list[str]:
    return [path.name.replace("--", "/", 1) for path in models_folder().glob("tried/*")]


def _path_of(entry: StoredModel) -> Path:
    return make_private(models_folder()) / f"{key_for(entry.name)}.json"
