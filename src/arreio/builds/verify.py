"""Running the checks on a commit, and telling a failure from a flake."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from arreio.builds.clean import ONLY_HERE, clean_site
from arreio.builds.failing_line import failing_line
from arreio.builds.features import SETUP, Feature, FeatureList
from arreio.builds.frozen import Frozen
from arreio.builds.repository import LOCK_FILES
from arreio.builds.site import Site
from arreio.builds.work import GROWS_BY_ITSELF
from arreio.core.text import shorten
from arreio.finding.own_tests import NOT_INSTALLED, own_tests, shown
from arreio.tools.scripts import Ran, failure

FAILURES_WORTH_TELLING = 2
FLAKY = "Its check is flaky: it passed and failed on the same commit."
LEAVES_STATE = "Its check is flaky: it passes on a clean tree, but not twice in a row."
_FAILS_IN_SILENCE = re.compile(r"\.(ba)?sh\b|grep -\w*q|\btest [-\"$]|\[ |cmp -s")


def quoted(command: str | None) -> str:
    return f"`{shorten(shown(command or ''), 240)}`"


@dataclass
class Verifier:
    """Decides whether a commit may land, by the features' checks and the project's own tests."""

    site: Site
    flaky: dict[str, str] = field(default_factory=dict)
    """By feature, whatever was seen so far."""
    began: float = field(default_factory=time.monotonic)
    """A tenth of the time since then can be spared for checks that it is unlikely to affect."""

    def problems(self, commit: str, base: str, features: FeatureList, new: Sequence[Feature]) -> list[str]:
        """Why `commit` may not follow `base`. Nothing that the model left running takes part."""
        site = self.site
        frozen = Frozen(site.repository, base, features)
        site.freeze(frozen.for_mounts())
        try:
            problems = self._problems(commit, base, features, new)
        finally:
            site.freeze(())
        # Without a sandbox there are no mounts, and the code under test could rewrite its check.
        changes = site.repository.changes(commit, site.repository.snapshot(commit))
        if touched := [path for path in frozen.among(changes) if changes[path] != "A"]:
            problems.append(f"Running the checks changed {shorten(', '.join(touched), 200)}. It must not.")
        elif not problems and any(kind != "A" for kind in changes.values()):
            rewritten = self._rewritten_by_setup(commit) - self._rewritten_by_setup(base)
            if rewritten:
                names = shorten(", ".join(sorted(rewritten)), 200)
                problems.append(
                    f"{SETUP} rewrites {names}, which git tracks. Change the file itself instead."
                )
        return problems

    def passes_afresh(self, feature: Feature, commit: str, needs_clean: bool) -> bool:
        """Whether a feature that is not marked as passing does pass, with no work done."""
        self.site.refresh(commit)
        if self.fails(feature, commit, is_new=True):
            return False
        return not (needs_clean and self.problem_when_clean(commit, feature))

    def problem_when_clean(self, commit: str, feature: Feature | None) -> str | None:
        """With no feature, it is a repair of the set-up or of the user's tests."""
        with clean_site(self.site, commit) as clean:
            if not (ran := clean.refresh(commit)).ok:
                return f"{ONLY_HERE}\n{failure(f'{SETUP} fails there', ran)}"
            if feature and (failed := Verifier(clean, self.flaky).fails(feature, commit)):
                return f"{ONLY_HERE}\n{Verifier(clean).explained(feature, failed)}"
            for command in () if feature else self.site.options.tests:
                if not (ran := clean.run(command)).ok:
                    return f"{ONLY_HERE}\n{failure(f'{quoted(command)} fails there', ran)}"
        return None

    def explained(self, feature: Feature, ran: Ran) -> str:
        """The failure in words, with the line of a shell check, which may print nothing that tells."""
        check = feature.check or ""
        said = failure(f"The check {quoted(check)} fails", ran)
        if (
            ran.exit_code is None
            or FLAKY in ran.output
            or (ran.output and not _FAILS_IN_SILENCE.search(check))
        ):
            return said
        return f"{said}\n{failing_line(self.site, check)}".rstrip()

    def fails(self, feature: Feature, commit: str, is_new: bool = False) -> Ran | None:
        """A new feature must pass twice, and a flaky one fails. For any other, a flake is only noted."""
        assert feature.check
        site, was_clean = self.site, not self.site.commands_since_setup
        first = site.run_check(feature.check)
        if first.exit_code is None or (first.ok and not is_new):
            return None if first.ok else first
        second = site.run(feature.check)
        if first.ok == second.ok and (first.ok or was_clean):
            return None if first.ok else first
        clean = []
        for _ in range(2):  # An earlier run may have left files or a server's state behind.
            site.refresh(commit)
            clean.append(site.run(feature.check))
        runs = [first, second, *clean]
        if not any(each.ok for each in runs):
            return first
        if all(each.ok for each in clean) and not second.ok:
            self.flaky |= {feature.key: LEAVES_STATE} if first.ok else {}
            return None
        self.flaky[feature.key] = FLAKY
        failed = next(each for each in runs if not each.ok)
        return Ran(failed.exit_code, f"{failed.output}\n[{FLAKY}]".strip()) if is_new else None

    def _problems(self, commit: str, base: str, features: FeatureList, new: Sequence[Feature]) -> list[str]:
        if not (setup := self.site.refresh(commit)).ok:
            return [failure(f"{SETUP} fails", setup)]
        for feature in new:
            if ran := self.fails(feature, commit, is_new=True):
                return [self.explained(feature, ran)]
        problems = []
        site, spare_seconds = self.site, (time.monotonic() - self.began) / 10
        for feature in site.impact.due(features.guarded, site.repository, base, commit, spare_seconds):
            if (ran := self.fails(feature, commit)) and not self._was_broken(feature, base, commit):
                problems.append(
                    f'You broke "{shorten(feature.description, 150)}". {self.explained(feature, ran)}'
                )
                if len(problems) == FAILURES_WORTH_TELLING:
                    break
        return problems or self._failing_tests(commit, base, must_pass=not new)

    def _was_broken(self, feature: Feature, base: str, commit: str) -> bool:
        """By an earlier commit, after which its check was put off."""
        site = self.site
        was_broken = site.refresh(base).ok and not site.run(feature.check or "").ok
        site.impact.has_found_a_failure |= was_broken
        site.refresh(commit)
        return was_broken

    def _rewritten_by_setup(self, commit: str) -> set[str]:
        """What the checks see is then not what the commit holds."""
        repository = self.site.repository
        self.site.refresh(commit)
        changes = repository.changes(commit, repository.snapshot(commit))
        tracked = (path for path, kind in changes.items() if kind != "A")
        return {path for path in tracked if not path.endswith((*LOCK_FILES, *GROWS_BY_ITSELF))}

    def _own_tests(self, commit: str) -> list[str]:
        repository = self.site.repository
        return own_tests(repository.files(commit), lambda name: repository.read(commit, name))

    def _failing_tests(self, commit: str, base: str, must_pass: bool) -> list[str]:
        """A command that already failed is not held against a feature. A repair must mend the user's."""
        site, tests = self.site, self.site.options.tests
        inherited = list(tests) or self._own_tests(base)
        for command in dict.fromkeys([*inherited, *(() if tests else self._own_tests(commit))]):
            ran = site.run(command)
            if ran.ok or (ran.exit_code == NOT_INSTALLED and command not in inherited):
                continue
            if command in inherited and not (must_pass and tests):
                site.refresh(base)
                failed_before = not site.run(command).ok
                site.refresh(commit)
                if failed_before:
                    continue
            return [failure(f"The project's own {quoted(command)} fails", ran)]
        return []
