"""The process that downloads and converts, so that its libraries and memory leave with it.

It takes a model's name, or none for the default, and the settings, as JSON. It writes JSON lines: events,
then an entry or a failure.
"""

import fcntl
import os
import signal
import sys
from pathlib import Path

import msgspec
from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.core.events import Notice
from arreio.providers.embedded import catalogue, probe, store
from arreio.providers.embedded.convert import QUANTISATIONS, check_convertible, convert, converted_bytes
from arreio.providers.embedded.engines import Engine, built_in_engine, choose_engine
from arreio.providers.embedded.fetch import Failed, Fetched
from arreio.providers.embedded.header import parse_header
from arreio.providers.embedded.hub import HubModel, HubRefused
from arreio.providers.embedded.machine import NoRoom, memory_bytes, require_memory, require_space
from arreio.providers.embedded.store import StoredModel
from arreio.providers.wire import Embedding
from arreio.storage.files import open_private, try_lock
from arreio.storage.folders import key_for, make_private


def _send(record: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
    sys.stdout.flush()


class _Fetcher:
    """Gets models ready. Whatever can be known before a download is checked before it."""

    def __init__(self, settings: Embedding) -> None:
        self._settings = settings
        self._engine: Engine = choose_engine(settings.engine, [Path(each) for each in settings.writable])
        if not self._engine.program:
            self._engine = built_in_engine()

    def named(self, name: str, why: str = "") -> StoredModel:
        name = store.canonical(name)
        if ready := store.find(name):
            return ready
        source, quantisation = store.split_quantisation(name)
        if store.is_hub_name(name):
            path, projector = self._from_hub(name, why)
        elif not (store.is_local_model(name) and os.path.exists(source)):
            raise ArreioError(f"{name} is not a GGUF file, a safetensors folder or a hub `owner/repository`.")
        elif os.path.isdir(source):
            path, projector = self._from_folder(name, Path(source)), None
        elif quantisation:
            raise ArreioError(f"A GGUF file is run as it is. Leave :{quantisation} out.")
        else:
            path, projector = Path(source), None
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ArreioError(f"{path} is not a GGUF file. For safetensors, name the folder.")
        return StoredModel(name, str(path), str(projector) if projector else None, store.stamp(name))

    def default(self) -> StoredModel:
        machine = self._measure()
        try:
            return self._first_that_fits(catalogue.BEST_FIRST, machine)
        except HubRefused as refusal:
            _send(Notice(f"The hub refused {refusal.repository}."))
            return self._first_that_fits(catalogue.FALLBACKS, machine)

    def _measure(self) -> catalogue.Machine:
        _send(Notice("Measuring this machine, to choose a model."))
        cpu = probe.speed_per_billion(replace(self._settings, engine="built-in"), may_use_gpu=False)
        gpu = probe.speed_per_billion(self._settings, may_use_gpu=True) if self._engine.gpu else None
        return catalogue.Machine(memory_bytes() / 2**30, cpu, self._engine.gpu_bytes / 2**30, gpu)

    def _first_that_fits(
        self, candidates: tuple[catalogue.Candidate, ...], machine: catalogue.Machine
    ) -> StoredModel:
        *better, last = catalogue.choices(candidates, machine)
        for name, why in better:
            try:
                return self._as_default(name, why)
            except NoRoom as error:
                _send(Notice(f"Passing over {name}. {error}"))
            except HubRefused:
                if candidates is catalogue.BEST_FIRST:  # They all come from one publisher.
                    raise
                _send(Notice(f"The hub refused {name}."))
        return self._as_default(*last)

    def _as_default(self, name: str, why: str) -> StoredModel:
        if store.find(name):
            _send(Notice(f"Chose {name}. {why}"))
        return replace(self.named(name, why), is_default=True, why=why)

    def _from_hub(self, name: str, why: str) -> tuple[Path, Path | None]:
        model = HubModel(name, _send)
        store.note_repository(name.partition(":")[0])
        if why:
            _send(Notice(f"Chose {name}. {why}"))
        if model.is_gguf:
            require_memory(name, model.size, self._engine.gpu_bytes)
            require_space({model.cache: model.missing_bytes})
            architecture = parse_header(model.head()).architecture
            if architecture and not probe.knows_architecture(architecture, self._settings):
                raise ArreioError(
                    f"llama.cpp cannot run {name}: its architecture is {architecture}. "
                    "Choose a chat model, or for a very new one: pip install -U xllamacpp"
                )
            return model.download()
        target = self._converted_path(name)
        if not target.exists():
            folder = model.download_descriptions(check_convertible)
            self._require_room(name, folder, model.size, {model.cache: model.missing_bytes})
            self._convert(model.download()[0].parent, name)
        return target, None

    def _from_folder(self, name: str, folder: Path) -> Path:
        check_convertible(folder, str(folder))
        self._require_room(
            name, folder, sum(each.stat().st_size for each in folder.glob("*.safetensors")), {}
        )
        return self._convert(folder, name)

    def _require_room(self, name: str, folder: Path, weights_bytes: int, also: dict[Path, int]) -> None:
        size = converted_bytes(folder, weights_bytes, _quantisation(name))
        require_memory(name, size, self._engine.gpu_bytes)
        require_space(also | {store.models_folder(): size})

    def _converted_path(self, name: str) -> Path:
        source = store.split_quantisation(name)[0]
        return store.models_folder() / f"{key_for(f'{source}:{_quantisation(name)}')}.gguf"

    def _convert(self, folder: Path, name: str) -> Path:
        target = self._converted_path(name)
        partial = target.with_suffix(".partial")
        try:
            convert(folder, partial, _quantisation(name), _send)
            with partial.open("rb") as file:
                os.fsync(file.fileno())  # Or a power cut could leave a whole-looking file with holes.
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _quantisation(name: str) -> str:
    source, asked = store.split_quantisation(name)
    chosen = asked.upper() or catalogue.default_quantisation(source)
    if chosen not in QUANTISATIONS:
        raise ArreioError(f"Safetensors convert to {' or '.join(QUANTISATIONS)}, not {chosen}.")
    return chosen


def main(name: str | None, settings: Embedding) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that half-written files are removed.
    try:
        with open_private(make_private(store.models_folder()) / store.FETCH_LOCK) as lock:
            if not try_lock(lock):
                _send(Notice("Waiting for another Arreio to finish fetching a model."))
                fcntl.flock(lock, fcntl.LOCK_EX)
            for left in store.models_folder().glob("*.partial"):  # By a process that was killed.
                left.unlink()
            fetcher = _Fetcher(settings)
            entry = fetcher.named(name) if name else fetcher.default()
            store.save(entry)
        _send(Fetched(entry))
    except (ArreioError, OSError) as error:
        _send(Failed(str(error)))


if __name__ == "__main__":
    main(*msgspec.json.decode(sys.argv[1], type=tuple[str | None, Embedding]))
