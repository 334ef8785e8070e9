"""How a build is to be run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from arreio.builds.browser import Installation

BuildRole = Literal["planner", "checker", "builder", "reviewer"]
STEPS_PER_CONTEXT = 100


@dataclass(frozen=True)
class Options:
    """The limits, models and tests that the user chose. A limit of `None` is no limit."""

    max_attempts: int = 3
    max_rounds: int | None = None
    max_seconds: float | None = None
    max_tokens: int | None = None
    reviews: bool = True
    models: dict[BuildRole, str] = field(default_factory=dict)
    tests: tuple[str, ...] = ()
    """The project's own commands. With none, they are found from its files."""
    check_seconds: float = 300
    browser: Installation | None = None
    brought: tuple[tuple[Path, str], ...] = ()
    """Ignored files that a fresh clone gets too: where each is, and its path in the project."""
