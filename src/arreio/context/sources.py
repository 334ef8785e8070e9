"""Where context files are looked for, and what a project's own may reach."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from arreio.context.markdown import Document, parse_document, read_text
from arreio.core.errors import ArreioError
from arreio.core.text import well_formed
from arreio.storage.folders import claude_folder, config_folder


class Sources(Struct, frozen=True):
    """The folders to search, and the checks that a file must pass before it enters a prompt."""

    project: Path
    root: Path
    """The repository's root, or the project if there is none."""
    is_readable: Callable[[Path], bool]
    """No deny rule covers it, and it is in no key folder."""
    is_trusted: Callable[[str, object], bool]
    """Whether the user has trusted this value under this name."""
    warnings: list[str]

    @property
    def user_folders(self) -> list[Path]:
        return [config_folder(), claude_folder()]

    def project_folders(self, names: Sequence[str] = (".arreio", ".claude")) -> list[Path]:
        """Nearest first."""
        above = [self.project, *(each for each in self.project.parents if each.is_relative_to(self.root))]
        return [folder / name for folder in above for name in names if folder / name not in self.user_folders]

    def name(self, path: Path) -> str:
        if path.is_relative_to(self.root):
            return well_formed(os.path.relpath(path, self.project))
        return well_formed(
            f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
        )

    def load(self, path: Path, is_projects: bool) -> Document | None:
        """A cloned project could otherwise link or import any of the user's files into the prompt."""
        real = Path(os.path.realpath(path))
        if not self.is_readable(path):
            self.warnings.append(f"{self.name(path)} was left out: it is under a deny rule or holds keys.")
            return None
        if (
            is_projects
            and not real.is_relative_to(self.root)
            and not self.is_trusted(f"import of {self.name(real)}", True)
        ):
            return None
        try:
            return parse_document(read_text(path))
        except ArreioError as error:
            self.warnings.append(str(error))
            return None
