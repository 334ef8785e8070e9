"""A file that parsed before the turn parses after it, or is put back."""

from arreio.agent.playbook import ActorExtension
from arreio.core.events import Notice
from arreio.core.stopping import Stopped
from arreio.storage.files import write_atomically

MAX_FILES = 200


class KeepParsing(ActorExtension):
    """The model has one chance to mend such a file. Its broken text is saved before the old one returns."""

    _has_objected = False
    _is_settled = False

    def applies(self) -> bool:
        return self.actor.profile.keeps_parsing and not self.actor.roles and self.turn.recorder is not None

    def news(self) -> None:
        self._is_settled = False

    def objection(self, answer: str) -> str | None:
        broken = self._broken()
        self._is_settled = not broken
        if broken and not self._has_objected:
            self._has_objected = True
            return (
                " ".join(f"{name} no longer parses ({error})." for name, (error, _) in broken.items())
                + " Mend it."
            )
        if broken:
            raise Stopped("failed", self._put_back(broken))
        return None

    def finish(self) -> None:
        # Whoever interrupts may want the work as it stands.
        by_the_user = self.turn.cancel.is_set() and not self.turn.allowance.used_up
        if self.applies() and not self._is_settled and not by_the_user and (broken := self._broken()):
            self.turn.emit(Notice(self._put_back(broken)))

    def _broken(self) -> dict[str, tuple[str, bytes]]:
        """By name, the error and the content before the turn."""
        recorder, broken = self.turn.recorder, {}
        changed = recorder.changed_files() if recorder else []
        if not recorder or not changed:
            return {}
        from arreio.finding.passages import read_text
        from arreio.rewriting.syntax import can_be_checked, syntax_error

        project = self.actor.equipment.project.folder
        for name in self.actor.workspace.searchable(
            project, list(filter(can_be_checked, changed))[:MAX_FILES]
        ):
            text = read_text(project, name)
            error = None if text is None else syntax_error(name, text)
            before = recorder.content_before(name) if error else None
            if error and before is not None and not syntax_error(name, before.decode("utf-8-sig", "replace")):
                broken[name] = error, before
        return broken

    def _put_back(self, broken: dict[str, tuple[str, bytes]]) -> str:
        equipment, said = self.actor.equipment, []
        self._is_settled = True
        for name, (error, before) in broken.items():
            path = equipment.project.folder / name
            saved = equipment.outputs.save(path.read_text(errors="replace"))
            write_atomically(path, before)
            said.append(
                f"{name} no longer parsed ({error}), so it was put back. The broken text is in {saved}."
            )
        return " ".join(said)
