"""Finds the git repository around a folder, without running git."""

from pathlib import Path


def nearest_repository(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
