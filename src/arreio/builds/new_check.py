"""Getting a feature its check: written in a context of its own, and shown to fail without the feature."""

import json
import shlex
from functools import partial

from msgspec import Struct

from arreio.builds import browser, prompts, review
from arreio.builds.contexts import Contexts
from arreio.builds.features import CHECKS, LIST, Feature
from arreio.builds.frozen import ALWAYS
from arreio.builds.repository import is_under
from arreio.builds.work import Taken, Work
from arreio.tools.scripts import failure

TRIES_IN_A_CONTEXT = 3
CANNOT_FAIL = "The check passes, though the feature is not built. Make it test what the steps describe."
_KINDS = {
    ".sh": ("bash -e {}", "bash -n {}"),
    ".py": ("python3 {}", "python3 -c 'import ast, sys; ast.parse(open(sys.argv[1], \"rb\").read())' {}"),
}
"""How to run each kind of script, and how to check its syntax."""


class NewCheck(Struct, frozen=True):
    """A check that was accepted: the commit that adds it, and the command that runs it."""

    commit: str
    command: str
    caveat: str = ""
    """Why the user should look at it."""


class NoCheck(Exception):
    """The check that was written cannot be used. The message tells the model why."""


def write_check(
    contexts: Contexts, base: str, feature: Feature, news: list[str], put_back: list[str]
) -> NewCheck:
    """Raises `NoCheck`. Adds to `put_back` what the writer changed of the build's files."""
    site, stem = contexts.site, f"{CHECKS}/{feature.slug}"

    def not_its_own(changes: dict[str, str]) -> list[str]:
        return [path for path in changes if not path.startswith((f"{stem}.", f"{stem}/"))]

    site.refresh(base)
    work = Work(site, base)
    opening = prompts.write_check(feature, bool(site.tools), site.expects_server, news)
    with contexts.open("checker") as context:
        for _ in range(TRIES_IN_A_CONTEXT):
            contexts.watcher.stage("writing its check")
            result = context.say(opening)
            taken = work.take(not_its_own)
            put_back += [path for path in taken.put_back if is_under(path, ALWAYS) and path not in put_back]
            try:
                return _validated(contexts, base, feature, taken)
            except NoCheck as refusal:
                problem = str(refusal)
            if result.status != "done":
                break
            opening = f"Not done yet. {problem}"
            if taken.put_back:
                opening += f" Only {stem}.* is kept, so your other changes were dropped."
            work.resume(taken.commit)
    raise NoCheck(f"No usable check was written. {problem}")


def _validated(contexts: Contexts, base: str, feature: Feature, taken: Taken) -> NewCheck:
    site, stem = contexts.site, f"{CHECKS}/{feature.slug}"
    kinds = {
        browser.CHECK_SUFFIX: (
            browser.check_command(stem + browser.CHECK_SUFFIX),
            '"$ARREIO_NODE" --check {}',
        )
    }
    kinds = (kinds if site.tools else {}) | _KINDS
    suffix = next(
        (
            each
            for each in kinds
            if stem + each in taken.paths and site.repository.read(taken.commit, stem + each)
        ),
        None,
    )
    if suffix is None:
        raise NoCheck(f"There is no {stem}.sh. Write that file.")
    command, syntax = (each.replace("{}", shlex.quote(stem + suffix)) for each in kinds[suffix])
    site.refresh(taken.commit)
    if not (parsed := site.run(syntax)).ok:
        raise NoCheck(failure("The check has a syntax error", parsed))
    ran = site.run(command)
    if ran.exit_code is None:
        raise NoCheck(failure("The check did not finish", ran))
    # An earlier round may have built this feature too. Only a reviewer can tell that from a weak check.
    if ran.ok and not (
        contexts.has_reviewer() and _failed_when_listed(contexts, base, feature, taken, command)
    ):
        raise NoCheck(CANNOT_FAIL)
    opening = partial(prompts.review_check, feature)
    if contexts.has_reviewer():
        objection = review.objection(contexts, base, taken.commit, opening)
        if objection:
            raise NoCheck(objection)
    return NewCheck(taken.commit, command)


def _failed_when_listed(contexts: Contexts, base: str, feature: Feature, taken: Taken, command: str) -> bool:
    site, repository = contexts.site, contexts.site.repository
    written = json.dumps(feature.description, ensure_ascii=False)[:2000]
    listed_in = repository.text("log", "--reverse", "--format=%H", f"-S{written}", base, "--", LIST).split()
    if not listed_in:
        return False
    tree = repository.overlay(listed_in[0], taken.commit, taken.paths)
    site.refresh(repository.commit(tree, "A new check on an old commit", listed_in[0]))
    has_failed = not site.run(command).ok
    site.refresh(taken.commit)
    return has_failed
