"""A session's background jobs: which there are, and who has yet to hear of their end."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from arreio.core.errors import ArreioError
from arreio.core.text import shorten, well_formed
from arreio.tools.capture import readable
from arreio.tools.job import Job

LAST_BYTES = 400


class BackgroundJob:
    """A command that outlived its call."""

    def __init__(self, number: int, command: str, job: Job) -> None:
        self.number = number
        self.command = well_formed(command)
        self.output: Path = job.capture.to_file()
        self.started = time.monotonic()
        self.outcome = ""
        """Empty while it runs."""
        self.job = job
        self.follower: threading.Thread

    @property
    def title(self) -> str:
        return f"Background job {self.number} (`{shorten(self.command, 80)}`)"

    def last_words(self) -> str:
        try:
            with self.output.open("rb") as file:
                file.seek(max(file.seek(0, 2) - LAST_BYTES, 0))
                return readable(file.read()).rpartition("\n[Exit code")[0].strip()
        except OSError:
            return ""


class BackgroundJobs:
    """Follows each on a thread, and says when it ends."""

    def __init__(self, announce: Callable[[str], None], patrol: Callable[[], None]) -> None:
        self.all: list[BackgroundJob] = []
        self._announce = announce
        self._patrol = patrol
        self._unheard: list[BackgroundJob] = []
        self._is_closing = False
        self._lock = threading.Lock()

    @property
    def running(self) -> list[BackgroundJob]:
        return [each for each in self.all if not each.outcome]

    def add(self, command: str, job: Job) -> BackgroundJob:
        with self._lock:
            added = BackgroundJob(len(self.all) + 1, command, job)
            added.follower = threading.Thread(target=self._follow, args=[added], daemon=True)
            self.all.append(added)
            added.follower.start()
        return added

    def stop(self, number: str) -> None:
        found = next((each for each in self.running if str(each.number) == number), None)
        if found is None:
            raise ArreioError(f"No running job has the number {shorten(number, 20)!r}. See /tasks.")
        found.job.kill()
        found.follower.join(2)

    def news(self) -> str:
        """For the model, once."""
        ended = [self._unheard.pop(0) for _ in range(len(self._unheard))]
        return "\n".join(
            f"[{each.title} {each.outcome}. Its output is in {each.output}.]"
            + (f"\n{each.last_words()}" if each.job.exit_code else "")
            for each in ended
        ).strip()

    def close(self) -> None:
        self._is_closing = True
        killers = [threading.Thread(target=each.job.kill) for each in self.running]
        for killer in killers:
            killer.start()
        for killer in killers:
            killer.join()
        for each in self.all:
            each.follower.join(1)

    def _follow(self, followed: BackgroundJob) -> None:
        has_own_code = followed.job.exit_code is None  # After `&`, only the shell's is known.
        followed.job.follow_in_background(self._patrol)
        followed.outcome = f"exited with {followed.job.exit_code}" if has_own_code else "ended"
        if not self._is_closing:
            self._unheard.append(followed)
            self._announce(f"{followed.title} {followed.outcome}.")
