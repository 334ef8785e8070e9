"""Runs the commands in a page's `console` blocks, and writes their real output into the page.

python docs/transcripts.py PAGE…

A page's commands share one shell, which starts in an empty folder, with `$ARREIO` naming the clone.
The tests run the blocks that are not marked as needing a model. This runs them all, with your default model.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NEEDS_A_MODEL = "<!-- needs a model -->\n"
BLOCK = re.compile(rf"(?ms)^({NEEDS_A_MODEL})?```console\n(.*?)^```$")
COMMAND = re.compile(r"(?ms)^\$ ([^\n]*<<'EOF'\n.*?^EOF|[^\n]*)\n(.*?)(?=^\$ |\Z)")
SEPARATOR = "\x1e"


def commands(page, with_model=False):
    """Each with the output that the page shows."""
    blocks = [text for mark, text in BLOCK.findall(page) if with_model or not mark]
    return [pair for text in blocks for pair in COMMAND.findall(text)]


def run(typed, folder, environment):
    # The exit code is put back, for a command that prints it.
    script = "".join(f"{each}\nlast=$?; printf '{SEPARATOR}'; (exit $last)\n" for each in typed)
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=environment | {"ARREIO": str(ROOT)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    printed = done.stdout.replace(str(folder), "~").replace(environment["HOME"], "~")
    return [each.rstrip() + "\n" if each.strip() else "" for each in printed.split(SEPARATOR)[:-1]]


def record(path):
    page = path.read_text()
    with tempfile.TemporaryDirectory() as folder:
        outputs = iter(run([each for each, _ in commands(page, with_model=True)], folder, dict(os.environ)))

    def refill(block):
        text = COMMAND.sub(lambda found: f"$ {found[1]}\n{next(outputs)}", block[2])
        return f"{block[1] or ''}```console\n{text}```"

    path.write_text(BLOCK.sub(refill, page))


if __name__ == "__main__":
    for name in sys.argv[1:] or sys.exit(__doc__):
        record(Path(name))
