"""`--jobs`: rounds side by side on this machine, a thread and a worktree each."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from arreio.builds.pool import Order, Pool
from arreio.builds.round import RoundOutcome
from arreio.builds.run import Build
from arreio.builds.worktrees import Worktree, remove_worktrees, worktrees
from arreio.core.errors import Interrupted


def run_jobs(build: Build, jobs: int) -> None:
    """Until there is nothing to hand out. An error in one round stops the others, and their work is kept."""
    pool, errors = Pool(build), list[BaseException]()
    running: dict[Future[RoundOutcome], tuple[Order, Worktree]] = {}
    for ref in remove_worktrees(build.repository):
        build.view.notice(f"The last build's unfinished work is kept on {ref}.")

    def start(order: Order, tree: Worktree) -> None:
        watcher = build.contexts(build.site, order.title, build.state.tickets[order.ticket].key).watcher
        future = threads.submit(tree.run, order, build.options, watcher, build.cancel)
        running[future] = order, tree

    with (
        worktrees(build.repository, build.project, jobs, build.site.impact) as free,
        ThreadPoolExecutor(jobs) as threads,
    ):
        while True:
            try:
                if not errors:
                    for order in pool.claim([order.ticket for order, _ in running.values()], jobs):
                        start(order, free.pop())
                if not running:
                    break
                done = wait(running, return_when=FIRST_COMPLETED).done
                future = next(each for each in running if each in done)
                order, tree = running.pop(future)
                free.append(tree)
                pool.land(order.ticket, future.result())
            except BaseException as error:
                if not isinstance(error, Interrupted):
                    errors.append(error)
                build.cancel.set()
    if errors:
        raise errors[0]
