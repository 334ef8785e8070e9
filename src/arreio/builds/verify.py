"""Running the checks on a commit, and telling a failure from a flake."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from arreio.builds.features import SETUP, Feature, FeatureList
from arreio.builds.frozen import Frozen
from arreio.builds.site import Site
from arreio.core.text import shorten
from arreio.finding.own_tests import NOT_INSTALLED, own_tests, shown
from arreio.tools.scripts import Ran, failure

FAILURES_WORTH_TELLING = 2
FLAKY = "Its check is flaky: it passed and failed on the same commit."
LEAVES_STATE = "Its check is flaky: it passes on a clean tree, but not twice in a row."


def quoted(command: str | None) -> str:
    return f"`{shorten(shown(command or ''), 240)}`"


@dataclass
class Verifier:
    """Decides whether a commit may land, by the features' checks and the project's own tests."""

    site: Site
    tests: Sequence[str]
    flaky: dict[str, str] = field(default_factory=dict)
    """By feature, whatever was seen so far."""

    def problems(self, commit: str, base: str, features: FeatureList, new: Feature | None) -> list[str]:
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
        return problems

    def fails(self, feature: Feature, commit: str, is_new: bool = False) -> Ran | None:
        """A new feature must pass twice, and a flaky one fails. For any other, a flake is only noted."""
        assert feature.check
        site, was_clean = self.site, not self.site.commands_since_setup
        first = site.run(feature.check)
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

    def _problems(self, commit: str, base: str, features: FeatureList, new: Feature | None) -> list[str]:
        if not (setup := self.site.refresh(commit)).ok:
            return [failure(f"{SETUP} fails", setup)]
        if new and (ran := self.fails(new, commit, is_new=True)):
            return [failure(f"The check {quoted(new.check)} fails", ran)]
        problems = []
        for feature in features.guarded:
            if ran := self.fails(feature, commit):
                problems.append(
                    failure(
                        f'You broke "{shorten(feature.description, 150)}": {quoted(feature.check)} fails', ran
                    )
                )
                if len(problems) == FAILURES_WORTH_TELLING:
                    break
        return problems or self._failing_tests(commit, base, must_pass=new is None)

    def _own_tests(self, commit: str) -> list[str]:
        repository = self.site.repository
        return own_tests(repository.files(commit), lambda name: repository.read(commit, name))

    def _failing_tests(self, commit: str, base: str, must_pass: bool) -> list[str]:
        """A command that already failed is not held against a feature. A repair must mend the user's."""
        site = self.site
        inherited = list(self.tests) or self._own_tests(base)
        for command in dict.fromkeys([*inherited, *(() if self.tests else self._own_tests(commit))]):
            ran = site.run(command)
            if ran.ok or (ran.exit_code == NOT_INSTALLED and command not in inherited):
                continue
            if command in inherited and not (must_pass and self.tests):
                site.refresh(base)
                failed_before = not site.run(command).ok
                site.refresh(commit)
                if failed_before:
                    continue
            return [failure(f"The project's own {quoted(command)} fails", ran)]
        return []
