"""The process that downloads and converts, so that its libraries and memory leave with it.

Run with a model's name, or none for the default. Writes JSON lines: events, then an entry or a failure.
"""

import fcntl
import os
import sys
from pathlib import Path

import msgspec

from arreio.core.errors import ArreioError
from arreio.core.events import Notice
from arreio.providers.embedded import catalogue, hub, store
from arreio.providers.embedded.convert import convert
from arreio.providers.embedded.fetch import Failed, Fetched
from arreio.storage.files import open_private, try_lock
from arreio.storage.folders import key_for, make_private


def _send(record: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
    sys.stdout.flush()


def _this_machine() -> catalogue.Machine:
    import xllamacpp

    gpus = [each for each in xllamacpp.get_device_info() if each["type"].name.endswith("_GPU")]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    gpu_memory = sum(each["memory_total"] for each in gpus)
    return catalogue.Machine(store.usable_cores(), memory / 2**30, gpu_memory / 2**30)


def _prepare(name: str, is_default: bool) -> store.StoredModel:
    name = store.canonical(name)
    if ready := store.find(name):
        return msgspec.structs.replace(ready, is_default=is_default or ready.is_default)
    if store.is_hub_name(name):
        source, projector = hub.download(name, _send)
    elif store.is_local_model(name) and os.path.exists(name):
        source, projector = Path(name), None
    else:
        raise ArreioError(f"{name} is not a GGUF file, a safetensors folder or a hub `owner/repository`.")
    if source.is_dir():
        converted = store.models_folder() / f"{key_for(name)}.gguf"
        partial = converted.with_suffix(".partial")  # One fixed name, so a killed run leaves one at most.
        try:
            convert(source, partial, _send)
            source = partial.replace(converted)
        finally:
            partial.unlink(missing_ok=True)
    with source.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ArreioError(f"{source} is not a GGUF file. For safetensors, name the folder.")
    return store.StoredModel(
        name, str(source), str(projector) if projector else None, store.stamp(name), is_default
    )


def _prepare_default() -> store.StoredModel:
    best = catalogue.best_for(_this_machine())
    try:
        return _prepare(best, is_default=True)
    except hub.HubRefused:
        _send(Notice(f"The hub refused {best}. Using {catalogue.FALLBACK} instead."))
        return _prepare(catalogue.FALLBACK, is_default=True)


def main(name: str | None = None) -> None:
    try:
        with open_private(make_private(store.models_folder()) / "fetch.lock") as lock:
            if not try_lock(lock):
                _send(Notice("Waiting for another Arreio to finish fetching a model."))
                fcntl.flock(lock, fcntl.LOCK_EX)
            entry = _prepare(name, is_default=False) if name else _prepare_default()
            store.save(entry)
        _send(Fetched(entry))
    except (ArreioError, OSError) as error:
        _send(Failed(str(error)))


if __name__ == "__main__":
    main(*sys.argv[1:])
