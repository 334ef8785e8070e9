"""Downloading a model from the Hugging Face hub, into the hub's own cache."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfApi, constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.tqdm import tqdm

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice, Progress
from arreio.core.text import byte_size, shorten

QUANTISATIONS = ("Q4_K_M", "Q4_K_XL", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0", "F16")
_BESIDE_SAFETENSORS = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "model.safetensors.index.json",
)


class HubRefused(ArreioError):
    """The hub answered, and will not serve this repository."""


def download(name: str, emit: Emit) -> tuple[Path, Path | None]:
    """A GGUF file and its vision encoder, or a folder of safetensors. The size is stated first."""
    repository, _, quantisation = name.partition(":")
    try:
        tree = HfApi().list_repo_tree(repository, recursive=True)
        sizes = {each.path: each.size for each in tree if isinstance(each, RepoFile)}
        weights, projector = choose_files(name, sizes, quantisation)
        wanted = [*weights, *filter(None, [projector])]
        missing = [file for file in wanted if not isinstance(try_to_load_from_cache(repository, file), str)]
        total = sum(sizes[file] for file in missing)
        if missing:
            require_space(Path(constants.HF_HUB_CACHE), total, "HF_HOME")
            emit(Notice(f"Downloading {name}: {byte_size(total)}, into {constants.HF_HUB_CACHE}."))
        paths, done = {}, 0
        for file in wanted:
            bar = _reporting_bar(emit, done, total)
            paths[file] = Path(hf_hub_download(repository, file, tqdm_class=bar))
            if file in missing:
                done += sizes[file]
                emit(Progress("Downloading", done, total))
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status not in (401, 403, 404, 451):
            raise ArreioError(f"The hub answered {status} for {repository}. Try again later.") from error
        raise HubRefused(
            f"The hub refused {repository} ({status}). Check the name; a gated model also needs HF_TOKEN."
        ) from error
    except (httpx2.HTTPError, ConnectionError, ValueError) as error:
        raise ArreioError(
            f"Cannot download {repository} ({shorten(str(error), 150)}). "
            "Check the network, or give --model a GGUF file."
        ) from error
    first = paths[weights[0]]
    return first if first.suffix.lower() == ".gguf" else first.parent, paths.get(projector or "")


def choose_files(name: str, files: Iterable[str], quantisation: str) -> tuple[list[str], str | None]:
    """The files of one quantisation and the vision encoder; without GGUFs, what conversion needs."""
    files = sorted(files)
    ggufs = [file for file in files if file.lower().endswith(".gguf")]
    projectors = [file for file in ggufs if "mmproj" in file.lower()]
    models = [file for file in ggufs if file not in projectors and "imatrix" not in file.lower()]
    if not models:
        weights = [file for file in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", file)]
        if not weights or quantisation:
            raise ArreioError(f"{name} holds no GGUF file{'' if quantisation else ' and no safetensors'}.")
        return [*weights, *(file for file in _BESIDE_SAFETENSORS if file in files)], None
    for wanted in [quantisation] if quantisation else [*QUANTISATIONS, "gguf"]:
        pattern = rf"(?<![a-z0-9]){re.escape(wanted)}(?![a-z0-9_])"
        if matches := [file for file in models if re.search(pattern, file, re.IGNORECASE)]:
            chosen = _without_shard(min(matches, key=len))
            projectors.sort(key=lambda file: not re.search(r"\bf16", file, re.IGNORECASE))
            return [file for file in models if _without_shard(file) == chosen], next(iter(projectors), None)
    raise ArreioError(f"{name} matches no file. The repository has: {', '.join(models[:12])}.")


def require_space(folder: Path, size: int, variable: str) -> None:
    free = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
    if free < size:
        raise ArreioError(
            f"The model needs {byte_size(size)} in {folder}, which has {byte_size(free)} free. "
            f"Make room, or set {variable} to another disk."
        )


def _without_shard(file: str) -> str:
    return re.sub(r"-\d{5}-of-\d{5}", "", file)


def _reporting_bar(emit: Emit, before: int, total: int) -> type[tqdm]:
    class Bar(tqdm):
        """Turns the hub library's progress into events, and draws nothing."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            self.received = options.get("initial", 0)
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.received += int(n or 0)
            if before + self.received < total:
                emit(Progress("Downloading", before + self.received, total))

    return Bar
