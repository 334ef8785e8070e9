import subprocess
import sys
import threading
import time

from arreio.core import threads
from arreio.core.cancel import Cancel, ThreadTask
from harness import wait_until


def test_no_task_waits_for_a_free_thread():
    barrier = threading.Barrier(40, timeout=20)
    tasks = [ThreadTask(barrier.wait) for _ in range(40)]
    assert sorted(each.result(Cancel()) for each in tasks) == list(range(40))


def test_work_is_not_lost_to_a_thread_that_is_just_leaving(monkeypatch):
    monkeypatch.setattr(threads, "IDLE_SECONDS", 0.0005)
    for number in range(400):
        time.sleep(number % 10 / 10_000)
        done = threading.Event()
        threads.start(done.set)
        assert done.wait(20)


def test_an_idle_thread_ends(monkeypatch):
    monkeypatch.setattr(threads, "IDLE_SECONDS", 0.01)
    thread = ThreadTask(threading.current_thread).result(Cancel())
    wait_until(lambda: not thread.is_alive())


def test_a_forked_program_gets_threads_of_its_own():
    script = """
import os, time
from arreio.core.cancel import Cancel, ThreadTask
ThreadTask(int).result(Cancel())
time.sleep(0.1)
if os.fork() == 0:
    os._exit(ThreadTask(lambda: 7).result(Cancel()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=30) == b"7\n"
