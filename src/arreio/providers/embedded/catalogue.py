"""Which model to fetch when the user names none: the best that this machine runs at a useful speed."""

from collections.abc import Iterator

from msgspec import Struct

from arreio.providers.wire import Speed

FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_TASKS_ONLY = f"{FALLBACK} suits only small tasks. For real work, choose a larger one with --model."
STRONGER_FALLBACK = "HuggingFaceTB/SmolLM3-3B"
EIGHT_BIT_TIME = 1.5
"""Over that of the same weights at four bits."""

USEFUL = Speed(reads=20, writes=6)
"""A small step, of 100 tokens read and 30 written, then takes ten seconds."""
USABLE_SHARE_OF_MEMORY = 0.6
GPU_ALLOWANCE = 2
"""A GPU is not kept busy by a model as small as the stand-in, so a large one does better than it predicts."""


class Machine(Struct, frozen=True):
    """What this computer has to run a model with. The speeds are for a billion weights."""

    memory_gb: float
    cpu: Speed
    gpu_gb: float = 0
    gpu: Speed | None = None


class Candidate(Struct, frozen=True):
    """A model that may be the default, and what it needs."""

    repository: str
    needs_gb: float
    """The weights, any vision encoder, and the default window."""
    billions: float
    """The four-bit weights that each token passes through, or as many as would take the same time."""
    thinks: bool = False
    """It writes far more for each step, so it must be twice as fast."""


BEST_FIRST = (
    Candidate("unsloth/Qwen3.5-27B-GGUF", 22, 27, thinks=True),
    Candidate("unsloth/Qwen3.5-35B-A3B-GGUF", 26, 3.5, thinks=True),
    Candidate("unsloth/Qwen3.5-9B-GGUF", 7.5, 9, thinks=True),
    Candidate("unsloth/Qwen3.5-4B-GGUF", 4.5, 4, thinks=True),
    Candidate("unsloth/Qwen3.5-2B-GGUF", 2.5, 2),
    Candidate("unsloth/Qwen3.5-0.8B-GGUF", 1.5, 0.8),
)
FALLBACKS = (Candidate(STRONGER_FALLBACK, 4.5, 3.1), Candidate(FALLBACK, 3.5, 1.7 * EIGHT_BIT_TIME))
"""For a hub that refuses the others."""


def default_quantisation(source: str) -> str:
    """For safetensors. Four bits only where they were measured to cost little: see docs/benchmarks.md."""
    return "Q4_0" if source.lower() == STRONGER_FALLBACK.lower() else "Q8_0"


def choices(candidates: tuple[Candidate, ...], machine: Machine) -> Iterator[tuple[str, str]]:
    """Those that suit the machine, best first, each with the reason. The last is taken in any case."""
    passed_over = ""
    for candidate in candidates:
        speed, obstacle = _speed(candidate, machine), _obstacle(candidate, machine)
        if obstacle and candidate is not candidates[-1]:
            passed_over = f" {candidate.repository.rpartition('/')[2]} {obstacle}."
        else:
            yield candidate.repository, f"It should {speed.described()} here.{passed_over}"


def _speed(candidate: Candidate, machine: Machine) -> Speed:
    if machine.gpu and machine.gpu_gb >= candidate.needs_gb:
        share, speed = GPU_ALLOWANCE / candidate.billions, machine.gpu
    else:
        share, speed = 1 / candidate.billions, machine.cpu
    return Speed(speed.reads * share, speed.writes * share)


def _obstacle(candidate: Candidate, machine: Machine) -> str:
    if candidate.needs_gb > max(machine.gpu_gb, machine.memory_gb * USABLE_SHARE_OF_MEMORY):
        return f"needs {candidate.needs_gb:g} GB of free memory"
    speed, times = _speed(candidate, machine), 2 if candidate.thinks else 1
    if speed.reads < USEFUL.reads * times or speed.writes < USEFUL.writes * times:
        return f"would be too slow: it would {speed.described()}"
    return ""
