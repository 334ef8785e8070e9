"""Telling the model, and then the user, that the tests behind `--until` were changed."""

import os
import shlex
import zlib

from arreio.agent.equipment import Equipment
from arreio.agent.turn import Turn
from arreio.core.text import counted, well_formed
from arreio.safety.checks.parts import is_shared
from arreio.safety.checks.seal import Breach, Seal
from arreio.storage.files import write_atomically

MAX_NAMED = 5


class CheckGuard:
    """One turn's seal, and the words for what was last found wrong with it."""

    def __init__(self, equipment: Equipment, command: str, turn: Turn) -> None:
        project = equipment.project
        variables = {**os.environ, **project.settings.variables}
        self.seal = Seal(project.folder, command, turn.prompt, variables, turn.cancel)
        self.breaches: list[Breach] = []
        self._equipment = equipment

    def summary(self) -> str:
        named = [f"{each.path} was {each.how}" for each in self.breaches[:MAX_NAMED]]
        return well_formed(f"The tests, or how they run, changed: {', '.join([*named, *self._rest()])}.")

    def report(self) -> str:
        return f"{self.summary()} Review that, or add --allow-test-changes."

    def warning(self) -> str:
        lines = [
            "Not finished yet. The tests, and how they run, must stay as they were.",
            *map(self._remedy, self.breaches[:MAX_NAMED]),
            *self._rest(),
            "Then mend the code instead.",
        ]
        return well_formed("\n".join(lines))

    def _rest(self) -> list[str]:
        count = len(self.breaches) - MAX_NAMED
        return [f"and {counted(count, 'more file')}"] if count > 0 else []

    def _remedy(self, breach: Breach) -> str:
        equipment, path = self._equipment, breach.path
        if is_shared(path) and breach.how != "deleted":
            return f"Undo your change to the test settings in {path}."
        if breach.how == "added":
            return f"Remove {path}."
        whole = equipment.project.folder / path
        # A copy must not show the model what it may not read, nor be written through a link.
        if breach.original is None or whole.is_symlink() or not equipment.permissions.is_readable(whole):
            return f"Put {path} back."
        copy = equipment.outputs.path_for(zlib.crc32(breach.original), len(breach.original))
        write_atomically(copy, breach.original, new_mode=0o600)
        return f"Put {path} back: {shlex.join(['cp', str(copy), path])}"
