"""Which files hold which words: a cache on disk, brought up to date before each search."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from arreio.core.cancel import Cancel
from arreio.finding.passages import read_text
from arreio.finding.words import stems
from arreio.storage.folders import key_for, make_private, remove_older_than, state_folder

FORMAT_VERSION = 1
DAYS_KEPT = 30
FILES_PER_COMMIT = 500
"""So that an interrupted first indexing goes on from where it was."""
SECONDS_TO_WAIT = 60

_TABLES = """
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name BLOB UNIQUE, stamp TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(stems, tokenize=ascii, detail=none, columnsize=0);
"""


def files_with(
    project: Path, files: Sequence[str], roots: Iterable[str], cancel: Cancel
) -> dict[str, set[str]]:
    """For each of `roots`, those of `files` whose name or text has a stem that starts with it.

    One that ends in a space is a list of whole stems, any of which will do. Files that are not given are
    dropped from the index.
    """
    # Not in the cache folder, where another project's sandbox could read it.
    folder = make_private(state_folder() / f"index{FORMAT_VERSION}")
    remove_older_than(folder, "*", DAYS_KEPT)
    path, roots = folder / f"{key_for(project)}.sqlite", list(roots)
    try:
        return _look_up(str(path), project, files, roots, cancel)
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)  # It is damaged, or the disk is full. The next search makes another.
        return _look_up(":memory:", project, files, roots, cancel)


def _look_up(
    path: str, project: Path, files: Sequence[str], roots: list[str], cancel: Cancel
) -> dict[str, set[str]]:
    with closing(sqlite3.connect(path, timeout=SECONDS_TO_WAIT)) as database:
        database.executescript(_TABLES)
        names = _refresh(database, project, files, cancel)
        found = {}
        for root in roots:
            whole = " OR ".join(f'"{each}"' for each in root.split())
            query = whole if root.endswith(" ") else f'"{root}"*'
            rows = database.execute("SELECT rowid FROM words WHERE words MATCH ?", (query,))
            found[root] = {names[number] for (number,) in rows if number in names}
        return found


def _refresh(
    database: sqlite3.Connection, project: Path, files: Sequence[str], cancel: Cancel
) -> dict[int, str]:
    """Returns the files by their numbers."""
    stamps, names = _stamps(project, files), {}
    for number, stored, stamp in database.execute("SELECT id, name, stamp FROM files").fetchall():
        name = os.fsdecode(stored)
        if stamps.get(name) == stamp:
            names[number] = name
            del stamps[name]
        else:
            database.execute("DELETE FROM files WHERE id = ?", (number,))
            database.execute("DELETE FROM words WHERE rowid = ?", (number,))
    for count, (name, stamp) in enumerate(stamps.items(), 1):
        cancel.check()
        found = " ".join(stems(f"{name}\n{read_text(project, name) or ''}"))
        added = database.execute("REPLACE INTO files (name, stamp) VALUES (?, ?)", (os.fsencode(name), stamp))
        database.execute("REPLACE INTO words (rowid, stems) VALUES (?, ?)", (added.lastrowid, found))
        names[added.lastrowid] = name
        if count % FILES_PER_COMMIT == 0:
            database.commit()
    database.commit()
    return names


def _stamps(project: Path, files: Sequence[str]) -> dict[str, str]:
    stamps, root = {}, os.open(project, os.O_RDONLY)
    for name in files:
        try:
            facts = os.lstat(name, dir_fd=root)
        except OSError:
            continue
        stamps[name] = f"{facts.st_ctime_ns} {facts.st_size} {facts.st_ino}"
    os.close(root)
    return stamps
