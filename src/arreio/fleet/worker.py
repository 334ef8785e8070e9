"""A machine that takes rounds, with its own model, settings and sandbox."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from queue import SimpleQueue

from temporalio import activity
from temporalio.worker import Worker

from arreio.api import Project
from arreio.builds.browser import Installation
from arreio.builds.contexts import Watcher
from arreio.builds.impact import Impact
from arreio.builds.options import Options
from arreio.builds.repository import Repository
from arreio.builds.run import BuildView
from arreio.builds.worktrees import Worktree, worktrees
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted
from arreio.fleet.post import Post, Returned, Sent
from arreio.fleet.temporal import WORKER_OPTIONS, beating, connect
from arreio.fleet.workflow import Parcel

SECONDS_BETWEEN_LOOKS = 2


@dataclass
class Hand:
    """A machine that takes rounds from Temporal, each in a working tree of its own."""

    repository: Repository
    post: Post
    options: Options
    browser: Callable[[], Installation | None]
    view: BuildView

    def __post_init__(self) -> None:
        self._free: SimpleQueue[Worktree] = SimpleQueue()

    async def serve(self, address: str, project: Project, jobs: int, stop: Cancel) -> None:
        client = await connect(address)
        while not (queue := self.post.project()):
            self.view.stage("worker", "waiting for the remote's first commit")
            await asyncio.to_thread(stop.sleep, SECONDS_BETWEEN_LOOKS)
        start = self.repository.text("rev-list", "-1", "--remotes")
        with worktrees(self.repository, project, jobs, Impact(), start) as trees:
            for tree in trees:
                self._free.put(tree)
            async with Worker(
                client,
                task_queue=queue,
                activities=[self.round],
                max_concurrent_activities=jobs,
                **WORKER_OPTIONS,
            ):
                self.view.notice(f"Taking rounds of {queue}.")
                while not stop.is_set():
                    await asyncio.sleep(0.1)

    @activity.defn
    async def round(self, parcel: Parcel) -> Parcel:
        """Safe to repeat: it changes only its own worktree, and pushes only to a new ref."""
        cancel, stage = Cancel(), ["starting"]
        return await beating(
            partial(self._round, parcel, cancel, stage), cancel, self._report, lambda: stage[0]
        )

    def _round(self, parcel: Parcel, cancel: Cancel, stage: list[str]) -> Parcel:
        sent = self.post.receive(parcel.ticket, parcel.commit, Sent)
        order, tokens = sent.order, list[int]()
        options = replace(
            self.options,
            reviews=sent.reviews,
            tests=sent.tests,
            check_seconds=sent.check_seconds,
            browser=self.browser() if sent.needs_browser else None,
        )

        def show(text: str) -> None:
            stage[0] = text
            self.view.stage(order.title, text)

        tree = self._free.get()
        try:
            watcher = Watcher(show, partial(self.view.event, order.title), tokens.append)
            outcome = tree.run(order, options, watcher, cancel)
        finally:
            self._free.put(tree)
            self.view.finish(order.title)
        cancel.check()
        self.view.notice(f"{order.title}: {outcome.kind}")
        commits = filter(
            None, [order.task.base, outcome.work, outcome.check.commit if outcome.check else None]
        )
        return Parcel(parcel.ticket, self.post.send(parcel.ticket, Returned(outcome, sum(tokens)), *commits))

    def _report(self, error: BaseException) -> None:
        if not isinstance(error, Interrupted):
            cause = error if isinstance(error, ArreioError) else repr(error)
            self.view.notice(f"A round failed, and goes back to the queue. {cause}")
