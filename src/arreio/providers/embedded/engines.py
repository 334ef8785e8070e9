"""Which llama.cpp runs the model: the one built in, or an installed `llama-server` that can use a GPU."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from arreio.core.errors import ArreioError
from arreio.storage.folders import make_private, state_folder
from arreio.storage.programs import find_program

SECONDS_TO_LIST_DEVICES = 20
SYSTEM_ROOT = Path("/")
_DEVICE = re.compile(r"(?m)^\s+(?!CPU|BLAS|RPC)\w+: (.+) \((\d+) MiB, \d+ MiB free\)")
_MAKERS = {"0x10de": "NVIDIA", "0x1002": "AMD"}


class Engine(Struct, frozen=True):
    """A build of llama.cpp, and the GPU that it has found."""

    program: str = ""
    """Empty for the one built in."""
    gpu: str = ""
    gpu_bytes: int = 0

    @property
    def label(self) -> str:
        return f"{self.program or 'the built-in llama.cpp'} on {self.gpu or 'the CPU'}"


def choose_engine(setting: str, writable: Sequence[Path]) -> Engine:
    """`writable` are the agent's folders. A program in them is never run."""
    program = None if setting == "built-in" else find_program("llama-server", writable)
    if program is None:
        if setting == "llama-server":
            raise ArreioError("There is no llama-server on PATH. Install llama.cpp, or unset embeddedEngine.")
        return Engine()
    devices = _DEVICE.findall(_list_devices(program))
    found = Engine(
        program, ", ".join(name for name, _ in devices), sum(int(size) << 20 for _, size in devices)
    )
    return found if found.gpu_bytes or setting == "llama-server" else Engine()


def built_in_engine() -> Engine:
    """Only for helper processes, since it loads the library. On a Mac, or from a GPU wheel, it has a GPU."""
    import xllamacpp

    gpus = [each for each in xllamacpp.get_device_info() if each["type"].name.endswith("_GPU")]
    names = ", ".join(each["description"] for each in gpus)
    return Engine("", names, sum(each["memory_total"] for each in gpus))


def engine_environment() -> dict[str, str]:
    """llama-server reads every flag from a variable too, and ours must be the only ones."""
    return {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}


def unused_gpu(engine: Engine) -> str | None:
    """What to tell a user whose GPU is idle."""
    maker = None if engine.gpu else _gpu_maker()
    if maker is None:
        return None
    return (
        f"This machine has an {maker} GPU, and the model runs on the CPU. To use it, put a llama-server on "
        "PATH, and restart the model: conda install -c conda-forge llama.cpp && arreio models stop"
    )


def unused_gpu_once(engine: Engine) -> str | None:
    marker = state_folder() / "told-of-gpu"
    advice = None if marker.exists() else unused_gpu(engine)
    if advice:
        make_private(marker.parent)
        marker.touch()
    return advice


def _list_devices(program: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(
            [program, "--list-devices"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd="/",
            env=engine_environment(),
            timeout=SECONDS_TO_LIST_DEVICES,
        ).stdout.decode(errors="replace")
    return ""


def _gpu_maker() -> str | None:
    """Intel's are left out: nearly all share the CPU's memory, and are no faster."""
    if any((SYSTEM_ROOT / each).exists() for each in ("dev/nvidiactl", "usr/lib/wsl/lib/libcuda.so")):
        return "NVIDIA"
    for vendor in SYSTEM_ROOT.glob("sys/class/drm/card*/device/vendor"):
        with suppress(OSError):
            if maker := _MAKERS.get(vendor.read_text().strip()):
                return maker
    return None
