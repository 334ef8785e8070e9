"""Running every passing check on one commit, and finding the commit that broke one."""

from bisect import bisect_left

from msgspec import Struct

from arreio.builds.clean import ONLY_HERE, clean_site
from arreio.builds.features import LIST, SETUP, Feature, FeatureList
from arreio.builds.site import Site
from arreio.builds.verify import Verifier, quoted
from arreio.core.errors import ArreioError
from arreio.core.text import shorten
from arreio.tools.scripts import failure

MAX_COMMITS_SEARCHED = 2000


class Findings(Struct):
    """What is wrong with a commit."""

    problem: str = ""
    """Why the project as a whole is broken."""
    is_only_when_clean: bool = False
    """Whether that problem shows only in a fresh clone."""
    regressions: dict[str, str] = {}
    """By feature, how its check fails."""
    unportable: dict[str, str] = {}
    """The same, for those that fail only in a fresh clone."""
    flaky: dict[str, str] = {}


def examine(site: Site, commit: str, features: FeatureList) -> Findings:
    found = Findings()
    if not (setup := site.refresh(commit)).ok:
        return Findings(failure(f"{SETUP} fails", setup))
    verifier = Verifier(site, found.flaky)
    for feature in features.guarded:
        if ran := verifier.fails(feature, commit):
            found.regressions[feature.key] = regression(verifier.explained(feature, ran))
    is_complete = all(each.passes for each in features.features) and not found.regressions
    for command in site.options.tests if is_complete else ():
        if not (ran := site.run(command)).ok:
            found.problem = failure(f"The project's own {quoted(command)} fails", ran)
    site.impact.note_audit()
    return found


def examine_clean(site: Site, commit: str, features: FeatureList) -> Findings:
    """In a fresh clone. What fails there is tried in `site` too, to tell the two causes apart."""
    with clean_site(site, commit) as clean:
        found = examine(clean, commit, features)
    if not found.problem and not found.regressions:
        return found
    here = examine(site, commit, features)
    if found.problem and not here.problem:
        found.problem, found.is_only_when_clean = f"{ONLY_HERE}\n{found.problem}", True
    for key in [each for each in found.regressions if each not in here.regressions and not here.problem]:
        found.unportable[key] = f"{ONLY_HERE}\n{found.regressions.pop(key).removeprefix(regression(''))}"
    return found


def regression(explained: str) -> str:
    return f"It passed before. {explained}"


def blame(site: Site, feature: Feature, audited: str, tip: str) -> str:
    """A sentence that names the commit after `audited` that broke its check, if one did."""
    repository = site.repository
    is_earlier = audited and repository.maybe("merge-base", "--is-ancestor", audited, tip) is not None
    span = f"{audited}..{tip}" if is_earlier else tip
    commits = repository.text("rev-list", "--first-parent", f"-{MAX_COMMITS_SEARCHED}", span).split()[::-1]

    def is_marked(commit: str) -> bool:
        try:
            listed = FeatureList.parse(repository.read(commit, LIST) or b"[]").by_key.get(feature.key)
        except ArreioError:
            return False
        return listed is not None and listed.passes

    def is_broken(commit: str) -> bool:
        can_be_tried = is_marked(commit) and not repository.holds_spared(commit)
        return can_be_tried and not (site.refresh(commit).ok and site.run(feature.check or "").ok)

    if not commits:
        return ""
    culprit = commits[bisect_left(commits, True, hi=len(commits) - 1, key=is_broken)]
    parent = repository.maybe("rev-parse", "-q", "--verify", f"{culprit}^")
    if not parent or not is_marked(parent):
        return ""
    subject = shorten(repository.text("log", "-1", "--format=%s", culprit), 60)
    return f"Commit {culprit[:10]} ({subject}) broke it. "
