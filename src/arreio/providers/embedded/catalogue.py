"""Which model to fetch when the user names none."""

from msgspec import Struct

FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_TASKS_ONLY = f"{FALLBACK} suits only small tasks. For real work, choose a larger one with --model."
DEFAULT_WINDOW = 32_768


class Machine(Struct, frozen=True):
    """What this computer has to run a model with."""

    cores: int
    memory_gb: float
    gpu_gb: float


class _Candidate(Struct, frozen=True):
    """A model that may be the default, and what it needs."""

    repository: str
    needs_gb: float
    """Four-bit weights, the vision encoder and the default window."""
    needs_cores: int | None
    """To write about ten tokens a second without a GPU. `None` if no CPU does."""


_BEST_FIRST = (
    _Candidate("unsloth/Qwen3.5-27B-GGUF", 22, None),
    _Candidate("unsloth/Qwen3.5-35B-A3B-GGUF", 26, 12),
    _Candidate("unsloth/Qwen3.5-9B-GGUF", 7.5, 16),
    _Candidate("unsloth/Qwen3.5-4B-GGUF", 4.5, 8),
    _Candidate("unsloth/Qwen3.5-2B-GGUF", 2.5, 2),
)
_SMALLEST = "unsloth/Qwen3.5-0.8B-GGUF"
_USABLE_SHARE_OF_MEMORY = 0.6


def best_for(machine: Machine) -> str:
    for candidate in _BEST_FIRST:
        fits_memory = machine.memory_gb * _USABLE_SHARE_OF_MEMORY >= candidate.needs_gb
        fast_enough = candidate.needs_cores is not None and machine.cores >= candidate.needs_cores
        if machine.gpu_gb >= candidate.needs_gb or (fits_memory and fast_enough):
            return candidate.repository
    return _SMALLEST
