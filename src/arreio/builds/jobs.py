"""`--jobs`: rounds side by side on this machine, a thread and a worktree each."""

import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from arreio.builds.pool import Order, Pool
from arreio.builds.round import RoundOutcome
from arreio.builds.run import Build
from arreio.builds.worktrees import Worktree, remove_worktrees, worktrees
from arreio.core.errors import Interrupted

QUICK_SECONDS = 15
"""After so short a round, the next starts before it lands. Waiting would cost more than a conflict."""


def run_jobs(build: Build, jobs: int) -> None:
    """Until there is nothing to hand out. An error in one round stops the others, and their work is kept."""
    pool, errors = Pool(build), list[BaseException]()
    running: dict[Future[RoundOutcome], tuple[Order, Worktree, float]] = {}
    finished: list[tuple[Order, RoundOutcome, bool]] = []
    for ref in remove_worktrees(build.repository):
        build.view.notice(f"The last build's unfinished work is kept on {ref}.")

    def start(order: Order, tree: Worktree) -> None:
        watcher = build.contexts(build.site, order.title, build.state.tickets[order.ticket].key).watcher
        future = threads.submit(tree.run, order, build.options, watcher, build.cancel)
        running[future] = order, tree, time.monotonic()

    with (
        worktrees(build.repository, build.project, jobs, build.site.impact) as free,
        ThreadPoolExecutor(jobs) as threads,
    ):
        while True:
            try:
                for future in [each for each in running if each.done()]:
                    order, tree, started = running.pop(future)
                    free.append(tree)
                    outcome = future.result()
                    is_quick = outcome.kind == "built" and time.monotonic() - started < QUICK_SECONDS
                    finished.append((order, outcome, is_quick))
                if not errors:
                    held = [each[0].ticket for each in (*running.values(), *finished)]
                    ahead = 0 if pool.has_seen_a_clash else sum(is_quick for _, _, is_quick in finished)
                    for order in pool.claim(held, jobs + ahead) if len(held) < jobs + ahead else ():
                        start(order, free.pop())
                built = {order.ticket: outcome for order, outcome, _ in finished if outcome.kind == "built"}
                may_share = len(built) > 1 and not (pool.has_seen_a_clash or build.cancel.is_set())
                if may_share and pool.land_together(built):
                    finished = [each for each in finished if each[0].ticket not in built]
                elif finished:
                    order, outcome, _ = finished.pop(0)
                    pool.land(order.ticket, outcome)
                elif running:
                    wait(running, return_when=FIRST_COMPLETED)
                else:
                    break
            except BaseException as error:
                if not isinstance(error, Interrupted):
                    errors.append(error)
                build.cancel.set()
    if errors:
        raise errors[0]
