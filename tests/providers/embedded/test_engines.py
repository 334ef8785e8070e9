"""An installed llama-server, the GPU, and what the doctor says."""

import os
import re
import signal
from pathlib import Path

import pytest

from arreio import events
from arreio.providers.embedded import daemon, engines, launch
from arreio.providers.embedded.header import GgufFacts
from arreio.providers.embedded.store import StoredModel
from harness import wait_until

REAL = Path(__file__).parents[3] / ".ci/llama/bin/llama-server"
needs_real = pytest.mark.skipif(not REAL.exists(), reason="needs llama-server; see .ci/run")
GPU = "  CUDA0: NVIDIA GeForce RTX 4090 (24080 MiB, 23600 MiB free)"
BLAS = "  BLAS: MKL (0 MiB, 0 MiB free)"


@pytest.fixture
def install(user, monkeypatch):
    """A llama-server that lists these devices, since no test machine has a GPU."""

    def install(devices, then=f'exec "{REAL}" "$@"', folder=user.home / "bin"):
        folder.mkdir(exist_ok=True)
        listing = f"[ \"$1\" = --list-devices ] && exec printf 'Available devices:\\n{devices}\\n'"
        (folder / "llama-server").write_text(f"#!/bin/sh\n{listing}\n{then}\n")
        (folder / "llama-server").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
        return str(folder / "llama-server")

    return install


def engine():
    (running,) = daemon.running_servers().values()
    return running.engine


def notices(seen):
    return "\n".join(each.text for each in seen if isinstance(each, events.Notice))


@needs_real
def test_a_llama_server_with_a_gpu_is_preferred_and_starts_warm_too(install, ask, stop, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_API_PREFIX", "/elsewhere")
    program = install(f"{GPU}\\n{BLAS}")
    ask()
    assert engine() == engines.Engine(program, "NVIDIA GeForce RTX 4090", 24080 << 20)
    stop()
    assert ask()[-1].usage.cached_tokens > 1000


@needs_real
def test_a_llama_server_can_be_stopped_after_its_keeper_was_killed(install, ask, stop):
    install(GPU)
    ask()
    (running,) = daemon.running_servers().values()
    os.kill(running.pid, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{running.pid}/fd/0").exists())
    stop()
    assert daemon.running_servers() == {}


def test_a_llama_server_without_a_gpu_is_used_only_when_asked_for(install):
    program = install(BLAS)
    assert engines.choose_engine("auto", []) == engines.Engine()
    assert engines.choose_engine("llama-server", []) == engines.Engine(program)


def test_a_llama_server_in_the_project_is_never_run(user, install, ask):
    install(GPU, folder=user.project / "bin")
    ask()
    assert engine().program == ""


def test_a_llama_server_that_fails_gives_way_to_the_built_in_one(install, ask):
    install(GPU, then="echo 'error: unknown model architecture'; exit 1")
    assert "failed (error: unknown model architecture). Using the built-in llama.cpp." in notices(ask())
    assert engine().program == ""


def test_an_idle_gpu_is_mentioned_once_with_the_command(user, ask, stop, monkeypatch):
    user.write("root/sys/class/drm/card0/device/vendor", "0x1002\n")
    monkeypatch.setattr(engines, "SYSTEM_ROOT", user.project / "root")
    assert re.search("an AMD GPU.*conda install -c conda-forge llama.cpp", notices(ask()))
    stop()
    assert "GPU" not in notices(ask())


def test_the_doctor_says_how_fast_the_model_reads_and_writes(user, tiny):
    said = user.run("doctor", "--model", str(tiny)).stdout
    assert re.search(
        r"speed: can read [1-9]\d* and write [1-9][\d.]* tokens a second, with the built-in", said
    )


@pytest.mark.parametrize(
    ("chosen", "memory_gb", "window"), [(None, 16, 32768), (None, 2, 8192), (30000, 2, 30000)]
)
def test_the_default_window_shrinks_to_fit_the_memory(tiny, monkeypatch, chosen, memory_gb, window):
    monkeypatch.setattr(launch, "memory_bytes", lambda: memory_gb * 10**9)
    started = launch.ServerLaunch(StoredModel("m", str(tiny)), chosen, None)
    assert launch.window_for(started, GgufFacts("llama", 65536, 150_000, True), engines.Engine()) == window
