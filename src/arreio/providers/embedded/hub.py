"""Downloading a model from the Hugging Face hub, into the hub's own cache."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import (
    HfApi,
    constants,
    get_session,
    get_token,
    hf_hub_download,
    hf_hub_url,
    hf_raise_for_status,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.tqdm import tqdm

from arreio.core.errors import ArreioError
from arreio.core.events import Emit, Notice, Progress
from arreio.core.text import byte_size, shorten
from arreio.providers.embedded.disk import abandoned_downloads
from arreio.providers.embedded.header import HEAD_BYTES

# A model that was trained in MXFP4 gains nothing from any other form.
PREFERRED = ("MXFP4", "Q4_K_M", "Q4_K_XL", "Q4_K_S", "Q4_0", "MXFP4_MOE", "Q5_K_M", "Q6_K", "Q8_0", "F16")
_NOT_THE_MODEL = re.compile(r"mmproj|imatrix|(^|/)(mtp|eagle\d?|dflash|dspark|draft)[-_./]", re.IGNORECASE)
_MAY_BE_A_DRAFT = re.compile(r"[-_.](mtp|eagle\d?|dflash|dspark|draft)[-_.]", re.IGNORECASE)
_BESIDE_SAFETENSORS = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "model.safetensors.index.json",
)


class HubRefused(ArreioError):
    """The hub answered, and will not serve this repository."""

    def __init__(self, repository: str, status: int) -> None:
        super().__init__(
            f"The hub refused {repository} ({status}). Check the name; a gated model also needs HF_TOKEN."
        )
        self.repository = repository


class HubModel:
    """The files that one name stands for. Making it fetches only their list."""

    def __init__(self, name: str, emit: Emit) -> None:
        self.cache = Path(constants.HF_HUB_CACHE)
        self._name = name
        self._emit = emit
        self._repository, _, quantisation = name.partition(":")
        with self._explaining():
            tree = HfApi().list_repo_tree(self._repository, recursive=True)
            self._sizes = {each.path: each.size for each in tree if isinstance(each, RepoFile)}
        self._weights, self._projector = choose_files(name, self._sizes, quantisation)
        self._wanted = [*self._weights, *filter(None, [self._projector])]
        self.is_gguf = self._weights[0].lower().endswith(".gguf")
        self.size = sum(self._sizes[file] for file in self._wanted)
        for left in abandoned_downloads(self._repository):  # The hub's library never resumes them.
            left.unlink(missing_ok=True)

    @property
    def missing_bytes(self) -> int:
        return sum(self._sizes[file] for file in self._missing())

    def head(self) -> bytes:
        """The start of the first file."""
        url, headers = hf_hub_url(self._repository, self._weights[0]), {"range": f"bytes=0-{HEAD_BYTES - 1}"}
        if token := get_token():
            headers["authorization"] = f"Bearer {token}"
        with (
            self._explaining(),
            get_session().stream("GET", url, headers=headers, follow_redirects=True) as answer,
        ):
            hf_raise_for_status(answer)
            return next(answer.iter_bytes(HEAD_BYTES), b"")

    def download_descriptions(self, check: Callable[[Path, str], None]) -> Path:
        """The small files beside safetensors, which must pass `check`. Returns their folder."""
        if "config.json" not in self._sizes:
            raise ArreioError(f"{self._name} has no config.json, so it cannot be converted. Use a GGUF.")
        with self._explaining():
            paths = [
                Path(hf_hub_download(self._repository, file, tqdm_class=_reporting_bar(self._emit, 0, 0)))
                for file in _BESIDE_SAFETENSORS
                if file in self._sizes
            ]
        check(paths[0].parent, self._name)
        return paths[0].parent

    def download(self) -> tuple[Path, Path | None]:
        """The first file of the weights, and the vision encoder. The size is stated first."""
        missing, total = self._missing(), self.missing_bytes
        if missing:
            self._emit(Notice(f"Downloading {self._name}: {byte_size(total)}, into {self.cache}."))
        paths, done = {}, 0
        for file in self._wanted:
            with self._explaining():
                bar = _reporting_bar(self._emit, done, total)
                paths[file] = Path(hf_hub_download(self._repository, file, tqdm_class=bar))
            if file in missing:
                done += self._sizes[file]
                self._emit(Progress("Downloading", done, total))
        return paths[self._weights[0]], paths.get(self._projector or "")

    def _missing(self) -> list[str]:
        cached = {file: try_to_load_from_cache(self._repository, file) for file in self._wanted}
        return [file for file, path in cached.items() if not isinstance(path, str)]

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except HfHubHTTPError as error:
            status = error.response.status_code
            if status in (401, 403, 404, 451):
                raise HubRefused(self._repository, status) from error
            raise ArreioError(
                f"The hub answered {status} for {self._repository}. Try again later."
            ) from error
        except (httpx2.HTTPError, ConnectionError, ValueError) as error:
            raise ArreioError(
                f"Cannot download {self._repository} ({shorten(str(error), 150)}). "
                "Check the network, or give --model a GGUF file."
            ) from error


def choose_files(name: str, files: Iterable[str], quantisation: str) -> tuple[list[str], str | None]:
    """The files of one quantisation and the vision encoder; without GGUFs, the safetensors."""
    files = sorted(files)
    ggufs = [file for file in files if file.lower().endswith(".gguf")]
    models = [file for file in ggufs if not _NOT_THE_MODEL.search(file)]
    # Within a name, such a word marks a draft only if other files lack it. Else it is the model's own.
    models = [file for file in models if not _MAY_BE_A_DRAFT.search(file)] or models
    if not models:
        weights = [file for file in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", file)]
        if not weights:
            raise ArreioError(f"{name} holds no model in GGUF or safetensors.")
        return weights, None
    projectors = [file for file in ggufs if "mmproj" in file.lower()]
    projectors.sort(key=lambda file: not re.search(r"\bf16", file, re.IGNORECASE))
    for wanted in [quantisation] if quantisation else [*PREFERRED, "gguf"]:
        pattern = rf"(?<![a-z0-9]){re.escape(wanted)}(?![a-z0-9_])"
        if matches := [file for file in models if re.search(pattern, file, re.IGNORECASE)]:
            chosen = _without_shard(min(matches, key=len))
            return [file for file in models if _without_shard(file) == chosen], next(iter(projectors), None)
    raise ArreioError(f"{name} matches no file. The repository has: {', '.join(models[:12])}.")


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
