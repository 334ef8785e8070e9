"""The machine that starts a build. It alone hands out rounds and merges their results."""

import asyncio
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from temporalio import activity
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError
from temporalio.worker import Worker

from arreio.builds.pool import Pool
from arreio.builds.round import RoundOutcome
from arreio.builds.run import Build
from arreio.core.errors import ArreioError, Interrupted
from arreio.fleet.limits import ERRORS_IN_A_ROW, ROUND_TRIES, ROUNDS_PER_RUN
from arreio.fleet.post import Post, Returned, Sent
from arreio.fleet.temporal import WORKER_OPTIONS, beating, connect
from arreio.fleet.workflow import NAME, BuildWorkflow, Parcel, WorkflowInput
from arreio.storage.folders import key_for

POLL_SECONDS = 1


class Home:
    """Runs a build's rounds through Temporal: it sends orders to workers, and lands what they return."""

    def __init__(self, build: Build, address: str, remote: str, jobs: int, silence_seconds: float) -> None:
        """Raises `ArreioError` at once if the server or the remote cannot be used."""
        self._build, self._pool, self._post = build, Pool(build), Post(build.repository, remote)
        self._address, self._jobs, self._silence_seconds = address, jobs, silence_seconds
        self._one_at_a_time = threading.Lock()  # A try that timed out may still be running.
        self._errors: list[BaseException] = []
        self._has_warned = False
        asyncio.run(connect(address))

    def run_rounds(self) -> None:
        branch = self._build.repository.branch()
        assert branch
        self._post.publish(branch)
        try:
            asyncio.run(self._serve(self._post.project() or ""))
        except RPCError as error:
            raise ArreioError(
                f"Temporal refused the build ({error}). Check the server, and run it again."
            ) from error

    async def _serve(self, project: str) -> None:
        build, client = self._build, await connect(self._address)
        home = f"{project}-home-{key_for(f'{socket.gethostname()} {build.repository.folder}')}"
        plan = WorkflowInput(home, project, self._jobs, self._silence_seconds, ROUNDS_PER_RUN)
        handle = await self._start(client, plan)
        activities: list[Callable[..., Any]] = [self.claim, self.land]
        worker = Worker(
            client,
            task_queue=home,
            workflows=[BuildWorkflow],
            activities=activities,
            max_cached_workflows=0,
            **WORKER_OPTIONS,
        )
        build.view.notice(
            f"Workflow {project} is running. In each clone, run: arreio worker --temporal {self._address}"
        )
        async with worker:
            following = asyncio.ensure_future(self._follow(handle))
            while not (following.done() or build.cancel.is_set() or len(self._errors) >= ERRORS_IN_A_ROW):
                await asyncio.sleep(0.1)
            if not following.done():
                with suppress(RPCError, TimeoutError):
                    await asyncio.wait_for(handle.cancel(), 5)
                    await asyncio.wait_for(following, 10)
                following.cancel()
        with self._one_at_a_time, suppress(ArreioError):
            build.state.tickets.clear()
            build.checkout.save()
            self._post.clear("")
        if len(self._errors) >= ERRORS_IN_A_ROW:
            raise self._errors[-1]
        if not build.cancel.is_set() and not following.result():
            build.view.notice("The workflow was cancelled or terminated in Temporal.")
            build.cancel.set()

    async def _start(self, client: Client, plan: WorkflowInput) -> WorkflowHandle[Any, Any]:
        """Finds the workflow again if this folder's last build left it running."""
        await client.start_workflow(
            NAME,
            plan,
            id=plan.rounds,
            task_queue=plan.home,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
        handle = client.get_workflow_handle(plan.rounds)
        if (await handle.describe()).task_queue != plan.home:
            raise ArreioError(
                "Another clone is building this project, and only one may merge. Stop it there, or run: "
                f"temporal workflow terminate -w {plan.rounds}"
            )
        return handle

    async def _follow(self, handle: WorkflowHandle[Any, Any]) -> bool:
        """Whether the workflow completed. The server may restart meanwhile."""
        while True:
            try:
                await self._show_rounds(handle)
                await asyncio.wait_for(handle.result(), POLL_SECONDS)
            except WorkflowFailureError:
                return False
            except TimeoutError:
                continue
            except RPCError:
                await asyncio.sleep(POLL_SECONDS)
            else:
                return True

    async def _show_rounds(self, handle: WorkflowHandle[Any, Any]) -> None:
        build, described = self._build, await handle.describe()
        for pending in described.raw_description.pending_activities:
            if ticket := build.state.tickets.get(pending.activity_id):
                stages = await described.data_converter.decode(pending.heartbeat_details.payloads)
                is_running = pending.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED and stages
                text = (
                    f"{stages[0]} on {pending.last_worker_identity}" if is_running else "waiting for a worker"
                )
                if build.state.activity.get(ticket.title) != text:
                    build.contexts(build.site, ticket.title, None).watcher.stage(text)

    @activity.defn
    async def claim(self, running: list[str]) -> list[Parcel]:
        return await beating(lambda: self._alone(lambda: self._claim(running)), None, self._report)

    @activity.defn
    async def land(self, result: Parcel) -> list[Parcel]:
        return await beating(lambda: self._alone(lambda: self._land(result)), None, self._report)

    def _alone(self, work: Callable[[], list[Parcel]]) -> list[Parcel]:
        with self._one_at_a_time:
            parcels = work()
        self._errors.clear()
        return parcels

    def _claim(self, running: list[str]) -> list[Parcel]:
        options = self._build.options
        rules = options.reviews, options.tests, options.check_seconds, options.browser is not None
        return [
            Parcel(order.ticket, self._post.send(order.ticket, Sent(order, *rules), order.task.base))
            for order in self._pool.claim(running, self._jobs)
        ]

    def _land(self, result: Parcel) -> list[Parcel]:
        build, ticket = self._build, self._build.state.tickets.get(result.ticket)
        if ticket is None:
            return []
        returned = Returned(
            RoundOutcome("failed", f"No worker finished it in {ROUND_TRIES} tries. See their output."), 0
        )
        if result.commit:
            returned = self._post.receive(result.ticket, result.commit, Returned)
        self._pool.land(result.ticket, returned.outcome)
        build.contexts(build.site, ticket.title, ticket.key).watcher.spend(returned.tokens)
        try:
            self._post.publish(build.repository.branch() or "HEAD")
        except ArreioError as error:  # Orders carry their own base, so the build can go on.
            if not self._has_warned:
                self._has_warned = True
                build.view.notice(f"The branch was not pushed. {error}")
        return []

    def _report(self, error: BaseException) -> None:
        if not isinstance(error, Interrupted):
            self._errors.append(error)
            self._build.view.notice(f"Trying again. {error}")
