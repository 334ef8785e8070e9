"""Where a session's commands run: in the sandbox if there is one, and outside only when told to."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from arreio.core.errors import ArreioError
from arreio.safety.sandbox.destinations import Refusal
from arreio.safety.sandbox.forwarding import Forwarder
from arreio.safety.sandbox.host import HostLauncher
from arreio.safety.sandbox.launcher import Backend, Launch, Limits, Process, Unavailable
from arreio.safety.sandbox.protection import Protection
from arreio.safety.sandbox.standins import StandIn
from arreio.safety.sandbox.ways_out import Door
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
    "BUN_INSTALL_CACHE_DIR",
)
# Where the user has one of these, builds read it offline, so it stays.
_STORES = {"GOMODCACHE": "~/go/pkg/mod", "GRADLE_USER_HOME": "~/.gradle"}


def hide_keys(variables: set[str]) -> None:
    """From every command of this process, since a key is as secret in one project as in another."""
    PROVIDER_KEYS.update(variables)


def environment_without_keys() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in PROVIDER_KEYS}


class Latitude(Struct, frozen=True):
    """What one confined command is given, beyond the limits."""

    command: str = ""
    has_network: bool = False
    """The host's own, whole."""
    refusal: Refusal | None = None
    """Decides what it reaches through the proxy. Without one, the rules alone do."""
    runs_git: bool = False


class Sandbox:
    """Picks the backend for this machine, and starts every command through it or on the host."""

    def __init__(self, kind: str, limits: Limits, variables: Mapping[str, str]) -> None:
        """`kind` is `on`, `off` or `docker:IMAGE`. Nothing starts until it is needed."""
        self.kind = kind
        self.variables = dict(variables)
        self.problem: str | None = None
        self.limits = limits
        self.announce: Callable[[str], None] | None = None
        """If there is one, servers inside are opened to the user, and it is told where."""
        self._host = HostLauncher()
        self._backend: Backend | None = None
        self._has_worked = False
        self._protection = Protection(limits)
        self._forwarder: Forwarder | None = None
        self._doors: dict[Process, Door] = {}
        self._door_ports: set[int] = set()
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

    @property
    def asks_for_hosts(self) -> bool:
        """Not in a build, where nobody watches and a browser's own calls home would stop the work."""
        return self.kind == "on" and self.announce is not None

    def handover_folder(self, confined: bool) -> Path:
        """A command for the host is never left where a sandboxed job could rewrite it."""
        return make_private(self.limits.scratch if confined else state_folder())

    def environment_for(self, own: Mapping[str, str]) -> dict[str, str]:
        """The harness's without its keys, then a program's `own` variables, then those of the settings."""
        return environment_without_keys() | {**own, **self.variables}

    def start(self, launch: Launch, latitude: Latitude | None) -> Process:
        """Without `latitude`, it runs on the host."""
        environment = self.environment_for(launch.environment)
        if latitude is None:
            return self._host.start(replace(launch, environment=environment))
        assert self._backend is not None
        environment |= self._cache_variables() | {"TMPDIR": str(make_private(self.limits.scratch))}
        with self._lock:
            self._protection.before_command(latitude.runs_git)
            confinement = self.limits.confinement(latitude.runs_git)
            self._show_named(latitude.command, confinement.hidden)
            covers = [each.cover() for each in self._stand_ins()]
            has_network = confinement.network or latitude.has_network
            confinement = replace(confinement, network=has_network, covers=covers)
            door = None if has_network else self._door(latitude)
            environment |= door.variables(latitude.command, environment) if door else {}
            if latitude.has_network:
                self.servers()  # It reaches those inside as the user does.
            process = self._backend.start(replace(launch, environment=environment), confinement)
            self._protection.running.append(process)
            self._doors |= {process: door} if door else {}
            return process

    @contextmanager
    def foreground(self) -> Iterator[None]:
        """While a command is awaited."""
        if self._forwarder:
            self._forwarder.is_command_running = True
        try:
            yield
        finally:
            if self._forwarder:
                self._forwarder.is_command_running = False

    def servers(self) -> dict[int, int]:
        """For each port that listens inside, the host's port that leads to it."""
        return self._forwarder.refresh() if self._forwarder else {}

    def as_commands_see(self, path: Path) -> Path:
        """Where the file is that commands know by this path."""
        forms = (each.private_form(Path(os.path.normpath(path))) for each in reversed(self._stand_ins()))
        found = next(filter(None, forms), None)
        return found if found and self.works() else path

    def show_missed(self, output: str) -> list[Path]:
        """The host's temporary files that a failed command looked for, and that the next will find."""
        is_relevant = any(str(each.host) in output for each in self._stand_ins())
        return self._show_named(output, self.limits.confinement().hidden) if is_relevant else []

    def put_back(self, is_last: bool = False) -> list[str]:
        """Undo what sandboxed commands did to protected paths. `is_last` ends a turn."""
        with self._lock:
            moved = self._protection.put_back(is_last)
            for process in self._doors.keys() - self._protection.running:
                self._doors.pop(process).close()
            return moved

    def patrol(self) -> None:
        """For a job that runs on. The next `put_back` reports what this finds."""
        with self._lock, suppress(OSError, ArreioError):
            self._protection.patrol()

    def accept_changes(self) -> None:
        """Protected paths were changed with the user's approval."""
        with self._lock:
            self._protection.accept_changes()

    def close(self) -> None:
        self._host.close()
        if self._forwarder:
            self._forwarder.close()
        if self._backend:
            self._backend.close()
            self.put_back(is_last=True)
        self._protection.close()
        self._backend = self._forwarder = None

    def _stand_ins(self) -> list[StandIn]:
        has_them = self.kind == "on" and sys.platform == "linux"
        return [each for each in self.limits.stand_ins if has_them and os.path.isdir(each.host)]

    def _show_named(self, text: str, hidden: Sequence[Path]) -> list[Path]:
        return [path for each in self._stand_ins() for path in each.show_named(text, hidden)]

    def _cache_variables(self) -> dict[str, str]:
        names = [
            *_CACHES,
            *(name for name, at in _STORES.items() if not os.path.exists(os.path.expanduser(at))),
        ]
        names += [] if self._stand_ins() else ["XDG_CACHE_HOME"]
        return {name: f"{self.limits.scratch}/cache/{name.lower()}" for name in names}

    def _door(self, latitude: Latitude) -> Door | None:
        asking = latitude.refusal if self.asks_for_hosts else None
        if self.kind != "on" or not (asking or self.limits.reaches_any_host()):
            return None
        network = self._backend.network() if self._backend else None
        if network and self.announce and not self._forwarder:
            self._forwarder = Forwarder(network, self._door_ports, self.announce)
            self._forwarder.is_command_running = True
        try:
            return Door(network, asking or self.limits.refusal, self._door_ports)
        except OSError:
            return None  # It then has no network at all, and is told how to ask.

    def _open(self) -> Backend:
        if self.kind.startswith("docker:"):
            from arreio.safety.sandbox.container import Container

            return Container(self.kind.removeprefix("docker:"), self.limits.writable)
        if sys.platform == "darwin":
            from arreio.safety.sandbox.seatbelt import Seatbelt

            return Seatbelt()
        from arreio.safety.sandbox.bubblewrap import Bubblewrap

        return Bubblewrap(self.limits.writable, self._has_worked)
