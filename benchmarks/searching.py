"""How long it takes to find a request's passages in a large project. Exits 1 if the budget is missed.

python benchmarks/searching.py
"""

import random
import statistics
import time

from report import report

from harness import git

FILES = 20_000
REQUEST = "how is the harbour toll rounded?"


def seconds(user, *arguments):
    started = time.perf_counter()
    done = user.run("context", *arguments, timeout=600)
    assert "harbour_toll" in done.stdout, done.stdout + done.stderr
    return time.perf_counter() - started


def measure(user):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghilmnoprstu", k=6)) for _ in range(5000)] + ["rounded"] * 5
    for number in range(FILES):
        bodies = ("def {}_{}({}):\n    return {}\n".format(*chance.choices(words, k=4)) for _ in range(20))
        user.write(f"src/{number % 40}/{number % 1000}/{number}.py", "\n\n".join(bodies))
    user.write("src/tolls.py", "def harbour_toll(tons):\n    return round(tons * 1.5)\n")
    git(user.project, "init", "-q")
    git(user.project, "add", "-A")
    time.sleep(1)  # git rereads any file that is as new as its index.
    first = seconds(user, REQUEST)
    repeat = statistics.median(seconds(user, REQUEST) for _ in range(5))
    yield f"seconds for the whole command, in {FILES} indexed files", repeat, 0.5
    yield "  the first run, as a ratio of that", first / repeat, None
    denying = [REQUEST, "--deny", "Read(*.pem)", "--deny", "Read(./secrets/**)"]
    yield "  with two deny rules", statistics.median(seconds(user, *denying) for _ in range(5)), 0.5


if __name__ == "__main__":
    report(measure)
