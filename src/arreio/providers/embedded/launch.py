"""What a command and a server process tell each other, and how the model is to be served."""

import os

from msgspec import Struct

from arreio.providers.embedded.engines import Engine
from arreio.providers.embedded.header import GgufFacts
from arreio.providers.embedded.machine import memory_bytes, usable_cores
from arreio.providers.embedded.store import StoredModel
from arreio.providers.http import Server
from arreio.providers.wire import Embedding

DEFAULT_WINDOW = 32_768
SMALLEST_DEFAULT_WINDOW = 4096
USABLE_SHARE_OF_MEMORY = 0.8


class ServerLaunch(Struct, frozen=True):
    """What a server process is started with."""

    entry: StoredModel
    window: int | None
    settings: Embedding
    may_use_gpu: bool = True


class Running(Struct, frozen=True):
    """How to reach a server that is up."""

    name: str
    pid: int
    url: str
    key: str
    engine: Engine = Engine()
    states: str = ""
    """The folder of its saved states."""
    can_go_back: bool = True
    bytes_per_token: int = 0
    group: int = 0

    def connect(self) -> Server:
        headers = {"authorization": f"Bearer {self.key}"}
        return Server(self.url, headers, "Run `arreio models stop`, then try again.")


def window_for(launch: ServerLaunch, facts: GgufFacts, engine: Engine) -> int:
    """The user's choice, or else the default, halved until its cache fits beside the weights."""
    window = min(launch.window or DEFAULT_WINDOW, facts.trained_window or DEFAULT_WINDOW)
    room = (memory_bytes() + engine.gpu_bytes) * USABLE_SHARE_OF_MEMORY - os.path.getsize(launch.entry.path)
    while (
        not launch.window and window >= 2 * SMALLEST_DEFAULT_WINDOW and window * facts.bytes_per_token > room
    ):
        window //= 2
    return window


def thread_count() -> int | None:
    """llama.cpp counts the host's physical cores: too few on a small machine, too many in a container."""
    cores = usable_cores()
    return cores if cores <= 4 or cores <= (os.cpu_count() or 1) // 2 else None
