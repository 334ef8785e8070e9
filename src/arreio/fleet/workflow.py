"""The plan as a workflow. Its history holds only tickets and commit ids: the rest moves through git."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

from arreio.fleet.limits import ROUND_TRIES

NAME = "ArreioBuild"
_LONG = timedelta(days=7)


@dataclass(frozen=True)
class WorkflowInput:
    """The queues and limits of a build, passed on each time the workflow starts a new history."""

    home: str
    """The queue of the one process that merges."""
    rounds: str
    jobs: int
    silence_seconds: float
    """After this long without a heartbeat, an activity is given to another worker."""
    rounds_per_run: int


@dataclass(frozen=True)
class Parcel:
    """A pointer to an order or a result in git, small enough for the workflow's history."""

    ticket: str
    commit: str
    """Of an order or of a result. Empty if no worker could finish."""


@workflow.defn(name=NAME, sandboxed=False)
class BuildWorkflow:
    """Keeps up to `jobs` rounds running on workers, and hands each result home to be landed."""

    @workflow.run
    async def run(self, plan: WorkflowInput) -> None:
        running: dict[str, asyncio.Task[Parcel]] = {}
        started = 0
        try:
            while True:
                # Activities cannot be carried into the next run, so the running ones are left to finish.
                is_full = started >= plan.rounds_per_run or workflow.info().is_continue_as_new_suggested()
                for order in [] if is_full else await self._at_home(plan, "claim", list(running)):
                    running[order.ticket] = asyncio.create_task(self._round(plan, order))
                    started += 1
                if not running:
                    break
                await workflow.wait_condition(lambda: any(each.done() for each in running.values()))
                ticket = next(name for name, each in running.items() if each.done())
                await self._at_home(plan, "land", running.pop(ticket).result())
        finally:
            for task in running.values():
                task.cancel()
        if is_full:
            workflow.continue_as_new(plan)

    async def _at_home(self, plan: WorkflowInput, name: str, argument: object) -> list[Parcel]:
        found: list[Parcel] = await workflow.execute_activity(
            name,
            argument,
            result_type=list[Parcel],
            task_queue=plan.home,
            start_to_close_timeout=_LONG,
            heartbeat_timeout=timedelta(seconds=plan.silence_seconds),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=30)),
        )
        return found

    async def _round(self, plan: WorkflowInput, order: Parcel) -> Parcel:
        """Temporal takes a result only from the latest try, so a worker given up on lands nothing."""
        try:
            result: Parcel = await workflow.execute_activity(
                "round",
                order,
                result_type=Parcel,
                activity_id=order.ticket,
                task_queue=plan.rounds,
                start_to_close_timeout=_LONG,
                heartbeat_timeout=timedelta(seconds=plan.silence_seconds),
                retry_policy=RetryPolicy(
                    maximum_interval=timedelta(seconds=60), maximum_attempts=ROUND_TRIES
                ),
            )
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise
            return Parcel(order.ticket, "")
        return result
