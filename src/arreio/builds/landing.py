"""The commits that reach the branch. Nothing else ever sets `passes`."""

import time
from collections.abc import Collection

from arreio.builds.features import LIST, NOTES, Feature, FeatureList
from arreio.builds.frozen import TRAILER
from arreio.builds.repository import Repository
from arreio.core.text import counted, shorten

NOTE_CHARACTERS = 300


class Landing:
    """Makes commits on top of one another, starting at `tip`, and moves no branch."""

    def __init__(self, repository: Repository, tip: str) -> None:
        self._repository = repository
        self.tip = tip

    def plan(self, tree: str, added: int) -> None:
        subject = f"List {counted(added, 'feature')} to build"
        self._commit(tree, None, subject, subject)

    def check(self, tree: str, feature: Feature, command: str) -> None:
        features = self._features().changed([feature.key], check=command)
        self._commit(tree, features, f"Add a check: {shorten(feature.description, 59)}", None)

    def feature(self, tree: str, feature: Feature, note: str) -> None:
        features = self._features().changed([feature.key], passes=True)
        note = shorten(note, NOTE_CHARACTERS)
        subject = shorten(feature.description, 72)
        description = feature.description.strip()
        body = [] if subject == description else [description]
        if note:
            body.append(note)
        message = "\n\n".join([subject, *body, f"{TRAILER}: {feature.slug}"])
        self._commit(tree, features, message, f"Done: {shorten(feature.description, 100)} — {note}")

    def repair(self, tree: str, note: str) -> None:
        note = shorten(note, NOTE_CHARACTERS)
        self._commit(
            tree, None, f"Repair the project\n\n{note}\n\n{TRAILER}: repair", f"Repaired the project — {note}"
        )

    def reopen(self, keys: Collection[str]) -> None:
        features = self._features().changed(keys, passes=False)
        titles = shorten("; ".join(features.by_key[key].title for key in keys), NOTE_CHARACTERS)
        subject = f"Reopen {counted(len(keys), 'feature')} that no longer passed"
        self._commit(self.tip, features, f"{subject}\n\n{titles}", f"Reopened: {titles}")

    def _features(self) -> FeatureList:
        return FeatureList.parse(self._repository.read(self.tip, LIST) or b"")

    def _commit(self, tree: str, features: FeatureList | None, message: str, note: str | None) -> None:
        files = {LIST: features.encode()} if features else {}
        if note:
            notes = self._repository.read(self.tip, NOTES) or b""
            line = f"{time.strftime('%Y-%m-%d')} {note.removesuffix(' — ')}\n".encode(errors="replace")
            if notes and not notes.endswith(b"\n"):
                notes += b"\n"
            files[NOTES] = notes + line
        self.tip = self._repository.commit(self._repository.with_files(tree, files), message, self.tip)
