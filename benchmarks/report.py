"""What the benchmarks share. Importing it makes the tests' scripted server importable."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from harness import User

TESTS = Path(sys.path[0])


def report(measure):
    """Prints the rows of a name, a value and a budget that `measure` yields, and exits."""
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        user = User(Path(scratch).resolve())
        try:
            for name, value, budget in measure(user):
                over = budget is not None and value > budget
                missed |= over
                target = "" if budget is None else f"  of {budget}"
                mark = "  MISSED" if over else ""
                print(f"{name:<56}{value:>8.4g}{target}{mark}")
        finally:
            user.run("models", "stop")
    sys.exit(int(missed))
