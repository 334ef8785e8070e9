"""`arreio build`: work through a feature list, with checks deciding what is done."""

import argparse
import signal
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from arreio.builds import steering
from arreio.builds.checkout import Checkout, is_locked, locked, open_repository
from arreio.builds.features import LIST, MAX_BYTES, FeatureList
from arreio.builds.jobs import run_jobs
from arreio.builds.report import standing
from arreio.builds.repository import Repository
from arreio.builds.run import Build
from arreio.builds.state import State, load_state
from arreio.commands.build import background
from arreio.commands.build.approvals import Unapproved, approve_list, approved_project, wanted_browser
from arreio.commands.build.arguments import (
    FLEET_JOBS,
    build_parser,
    hint,
    options_from,
    require_fleet,
    specification,
)
from arreio.commands.build.view import LiveView, show_end, show_status
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_INTERRUPTED, EXIT_OK, ArreioError, Interrupted
from arreio.core.money import dollars
from arreio.core.text import shorten
from arreio.display.signals import on_signals
from arreio.safety.permissions.policy import is_too_wide

__all__ = ["build_parser", "main"]

NOTHING_TO_BUILD = f'There is no {LIST} here. Start with: arreio build "a goal", or --spec FILE.'


def main(arguments: list[str]) -> int:
    parsed = build_parser().parse_intermixed_args(arguments)
    folder = Path.cwd().resolve()
    if parsed.status:
        return _status(folder, parsed.json)
    spec = specification(parsed)
    if is_too_wide(folder):
        raise ArreioError(f"{folder} is too wide for a project. Make a folder for it.")
    if not (folder / ".git").exists():
        _on_disk(folder, required=not spec)  # Before a repository is made.
    repository = open_repository(folder)
    shared = repository.private / "background"
    if parsed.temporal:
        require_fleet()
        if background.is_running(shared):
            return background.follow(shared)
    view = LiveView(has_jobs=(parsed.jobs or 1) > 1 and not parsed.temporal)
    with locked(repository):
        state = load_state(repository.private)
        Checkout(repository, state, view.notice).recover()
        features = _on_disk(folder, required=not (spec or state.plan))
        if not (features.features or spec or state.plan):
            raise ArreioError(f'{LIST} is empty. Add features with: arreio build "a goal"')
        try:
            project = approved_project(folder, parsed, view)
        except Unapproved as refusal:
            return show_end(standing(features, state, stopped=str(refusal)), parsed.json)
        described = [spec or "", state.plan.spec if state.plan else ""]
        browser = wanted_browser(parsed, project, features, described, view)
        build = Build(repository, state, project, options_from(parsed, browser), view, Cancel())
        if not parsed.temporal:
            return _run(build, spec, parsed)
        background.detach(shared, partial(_run, build, spec, parsed))
    return background.follow(shared)


def _scheduler(build: Build, parsed: argparse.Namespace) -> Callable[[], None] | None:
    if not parsed.temporal and (parsed.jobs or 1) == 1:
        return None
    build.repository.require_merging()
    if not parsed.temporal:
        return partial(run_jobs, build, parsed.jobs)
    from arreio.fleet.home import Home

    return Home(
        build, parsed.temporal, parsed.remote, parsed.jobs or FLEET_JOBS, parsed.worker_timeout
    ).run_rounds


def _run(build: Build, spec: str | None, parsed: argparse.Namespace) -> int:
    state, folder, stopped = build.state, build.repository.folder, ""
    scheduler = _scheduler(build, parsed)
    stoppable = partial(on_signals, build.cancel.set, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    with closing(build.site), build.checkout.witnessed(), build.budget.running(), suppress(Interrupted):
        if spec:
            build.add_to_plan(spec)
        with stoppable():
            build.plan()
        if parsed.plan_only or (state.needs_approval and not approve_list(_on_disk(folder), parsed)):
            stopped = f"The list awaits your approval. Read and edit {LIST}."
        state.needs_approval = False
        build.checkout.save()
        if not stopped:
            _on_disk(folder)  # The user may just have edited it.
            with stoppable():
                steering.retry(build, parsed.retry, hint(parsed))
                if parsed.accept:
                    steering.accept(build, parsed.accept)
                build.run(scheduler)
    if spent := build.project.purse.spent:
        build.view.notice(f"This run cost {dollars(spent)}.")
    if build.cancel.is_set() and not build.budget.ended:
        build.view.notice("Interrupted. To go on, run the same command.")
        return EXIT_INTERRUPTED
    broken = build.problem and f"The project is broken, and was not repaired. {shorten(build.problem, 400)}"
    stopped = stopped or build.budget.ended or broken
    return show_end(
        standing(_on_disk(folder, required=False), state, False, stopped, build.flaky), parsed.json
    )


def _on_disk(folder: Path, required: bool = True) -> FeatureList:
    path = folder / LIST
    if path.is_symlink():
        raise ArreioError(f"{LIST} is a link, so git cannot guard it. Make it a file.")
    if not path.exists():
        if required:
            raise ArreioError(NOTHING_TO_BUILD)
        return FeatureList([])
    with path.open("rb") as file:
        return FeatureList.parse(file.read(MAX_BYTES + 1))


def _status(folder: Path, as_json: bool) -> int:
    repository = Repository(folder) if (folder / ".git").exists() else None
    state = load_state(repository.private) if repository else State()
    if repository and state.attempt:  # The file may hold whatever the model wrote there.
        features = FeatureList.parse(repository.read(state.attempt.base, LIST) or b"[]")
    else:
        features = _on_disk(folder, required=state.plan is None)
    show_status(standing(features, state, repository is not None and is_locked(repository)), as_json)
    return EXIT_OK
