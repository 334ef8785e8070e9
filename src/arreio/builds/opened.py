"""Which of a tree's files were opened, by any process. Only Linux tells."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

_BYTECODE = re.compile(r"__pycache__/([^/.]+)\.[^/]*pyc$")


class OpenedFiles:
    """Watches folders with inotify, which sees through the sandbox's mounts. Close it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._inotify: Any = None
        self._folders: dict[int, str] = {}

    def watch(self, files: Iterable[str]) -> None:
        """The folders of these files. Past the system's limit on watches, nothing is known."""
        if sys.platform != "linux":
            return
        from inotify_simple import INotify, flags

        folders = {os.path.dirname(path) for path in files}
        try:
            self._inotify = self._inotify or INotify()
            for folder in (*folders, *(os.path.join(each, "__pycache__") for each in folders)):
                with suppress(FileNotFoundError, NotADirectoryError):
                    self._folders[self._inotify.add_watch(self._root / folder, flags.OPEN)] = folder
        except OSError:
            self.close()

    def take(self) -> frozenset[str] | None:
        """Those opened since the last call, or None if that is not known. Bytecode counts as its source."""
        if self._inotify is None:
            return None
        from inotify_simple import flags

        events = self._inotify.read(timeout=0)
        if any(each.mask & flags.Q_OVERFLOW for each in events):
            return None
        paths = {
            os.path.join(self._folders[each.wd], each.name)
            for each in events
            if each.name and not each.mask & flags.ISDIR
        }
        return frozenset(_BYTECODE.sub(r"\1.py", path) for path in paths)

    def close(self) -> None:
        if self._inotify is not None:
            self._inotify.close()
        self._inotify, self._folders = None, {}
