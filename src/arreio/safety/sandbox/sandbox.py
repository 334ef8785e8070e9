"""Where a session's commands run: in the sandbox if there is one, and outside only when told to."""

import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from arreio.safety.sandbox.guard import Guard
from arreio.safety.sandbox.host import HostLauncher
from arreio.safety.sandbox.launcher import Backend, Launch, Limits, Process, Unavailable
from arreio.storage.folders import make_private, state_folder

_PROVIDERS = (
    "OPENAI AZURE_OPENAI ANTHROPIC OPENROUTER OLLAMA GEMINI GOOGLE GROQ MISTRAL DEEPSEEK XAI "
    "TOGETHER FIREWORKS COHERE CEREBRAS PERPLEXITY DASHSCOPE MOONSHOT LLAMA VLLM"
)
PROVIDER_KEYS = {f"{provider}_API_KEY" for provider in _PROVIDERS.split()} | {
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "TEMPORAL_API_KEY",
    "TEMPORAL_TLS_CLIENT_KEY_DATA",
    "LM_API_TOKEN",
    "HF_TOKEN",
    "HUGGING_FACE_HUB_TOKEN",
}
# These tools fail when their cache, in the home folder, is read-only.
_CACHES = (
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "POETRY_CACHE_DIR",
    "npm_config_cache",
    "YARN_CACHE_FOLDER",
    "GOCACHE",
)


def hide_keys(variables: set[str]) -> None:
    """From every command of this process, since a key is as secret in one project as in another."""
    PROVIDER_KEYS.update(variables)


def environment_without_keys() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in PROVIDER_KEYS}


class Sandbox:
    """Picks the backend for this machine, and starts every command through it or on the host."""

    def __init__(self, kind: str, limits: Limits, variables: Mapping[str, str]) -> None:
        """`kind` is `on`, `off` or `docker:IMAGE`. Nothing starts until it is needed."""
        self.kind = kind
        self.variables = dict(variables)
        self.problem: str | None = None
        self.limits = limits
        self._host = HostLauncher()
        self._backend: Backend | None = None
        self._has_worked = False
        self._guard = Guard(state_folder() / "blocked")
        self._confined: list[Process] = []
        self._lock = threading.RLock()

    def works(self) -> bool:
        """If not, and it was wanted, `problem` says why. A container that fails is an error."""
        with self._lock:
            if self.kind != "off" and self._backend is None and self.problem is None:
                try:
                    self._backend = self._open()
                    self._has_worked = True
                except Unavailable as error:
                    self.problem = str(error)
            return self._backend is not None

    def handover_folder(self, confined: bool) -> Path:
        """A command for the host is never left where a sandboxed job could rewrite it."""
        return make_private(self.limits.scratch if confined else state_folder())

    def start(self, launch: Launch, confined: bool, network: bool) -> Process:
        environment = environment_without_keys() | {**launch.environment, **self.variables}
        if not confined:
            return self._host.start(replace(launch, environment=environment))
        assert self._backend is not None
        caches = {name: str(self.limits.scratch / "cache" / name.lower()) for name in _CACHES}
        environment |= caches | {"TMPDIR": str(make_private(self.limits.scratch))}
        with self._lock:
            if not self._confined:
                self._guard.watch(self.limits.protected())
            confinement = self.limits.confinement()
            confinement = replace(confinement, network=confinement.network or network)
            self._confined.append(self._backend.start(replace(launch, environment=environment), confinement))
            return self._confined[-1]

    def put_back(self) -> list[str]:
        """Undo what sandboxed commands did to protected paths. With none running, changes are the user's."""
        with self._lock:
            if not self._confined:
                return []
            self._confined = [process for process in self._confined if process.signal_group(0)]
            return self._guard.put_back()

    def accept_changes(self) -> None:
        """Protected paths were changed with the user's approval."""
        with self._lock:
            if self._confined:
                self._guard.watch(self.limits.protected())

    def close(self) -> None:
        self._host.close()
        if self._backend:
            self._backend.close()
            self.put_back()
        self._backend = None

    def _open(self) -> Backend:
        if self.kind.startswith("docker:"):
            from arreio.safety.sandbox.container import Container

            return Container(self.kind.removeprefix("docker:"), self.limits.writable)
        if sys.platform == "darwin":
            from arreio.safety.sandbox.seatbelt import Seatbelt

            return Seatbelt()
        from arreio.safety.sandbox.bubblewrap import Bubblewrap

        return Bubblewrap(self.limits.writable, self._has_worked)
