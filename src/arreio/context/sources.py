"""Where context files are looked for, and what a project's own may reach."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from arreio.context.markdown import Document, parse_document, read_text
from arreio.core.errors import ArreioError
from arreio.core.parts import NEEDS_TRUST, Inventory
from arreio.core.text import well_formed
from arreio.hooks.config import Hook
from arreio.plugins.plugin import Plugin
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
    inventory: Inventory
    plugins: Sequence[Plugin]
    only_plugins_give: Callable[[str], bool]
    """Whether an organisation lets only plugins bring this kind of part."""
    admit_hooks: Callable[[object, str, str, Mapping[str, str]], list[Hook]]
    """Given them as written, their file, its scope and their variables: those that may run."""

    @property
    def user_folders(self) -> list[Path]:
        return [config_folder(), claude_folder()]

    def project_folders(self, names: Sequence[str] = (".arreio", ".claude")) -> list[Path]:
        """Nearest first."""
        above = [self.project, *(each for each in self.project.parents if each.is_relative_to(self.root))]
        return [folder / name for folder in above for name in names if folder / name not in self.user_folders]

    def places(self, folder: str, key: str) -> list[tuple[Path, Plugin | None]]:
        """Where parts of one kind are, the project's first. A plugin's manifest lists its own under `key`."""
        own = [(each / folder, None) for each in (*self.project_folders(), *self.user_folders)]
        return [
            *own,
            *((each, one) for one in self.plugins for each in one.places(key, folder, self.inventory)),
        ]

    def name(self, path: Path) -> str:
        if path.is_relative_to(self.root):
            return well_formed(os.path.relpath(path, self.project))
        return well_formed(
            f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
        )

    def load(self, path: Path, is_projects: bool, kind: str = "instructions") -> Document | None:
        """A cloned project could otherwise link or import any of the user's files into the prompt."""
        if not self.is_readable(path):
            self.leave_out(kind, path, "it is under a deny rule or holds keys")
            return None
        real = Path(os.path.realpath(path)) if is_projects else self.root
        if not real.is_relative_to(self.root) and not self.is_trusted(f"import of {self.name(real)}", True):
            self.inventory.off(kind, self.name(path), path, NEEDS_TRUST)
            return None
        try:
            return parse_document(read_text(path))
        except ArreioError as error:
            self.leave_out(kind, path, str(error).replace(str(path), "it").rstrip("."))
            return None

    def leave_out(self, kind: str, path: Path, reason: str) -> None:
        self.inventory.unsupported(kind, self.name(path), path, reason)

    def hooks_in(
        self, document: Document, path: Path, is_projects: bool, plugin: Plugin | None
    ) -> list[Hook]:
        """Those in the front matter of a skill or a subagent."""
        if not document.written.get("hooks", "").strip():
            return []
        variables = plugin.environment if plugin else {}
        if path.name.lower() == "skill.md":
            variables["CLAUDE_SKILL_DIR"] = str(path.parent)
        scope = "plugin" if plugin else "project" if is_projects else "user"
        return self.admit_hooks(document.value("hooks"), str(path), scope, variables)
