"""Makes the README's picture from a real session under tmux, in which a model mends the tutorial's bug.

python docs/picture.py [arreio flags]
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

COLUMNS, ROWS = 92, 32
PROMPTS = ("fix the failing tests", "/diff")


def record(project: Path) -> str:
    def tmux(*words: str) -> str:
        return subprocess.check_output(
            ["tmux", "-u", "-f", os.devnull, "-S", str(project.parent / "tmux"), *words], text=True
        )

    def wait_until_idle() -> None:
        for _ in range(600):
            time.sleep(2)
            if "· window" in (screen := tmux("capture-pane", "-p")) and "Esc stops" not in screen:
                return
        sys.exit("The session never became idle.")

    command = [sys.executable, "-m", "arreio", "--until", "python3 -m unittest", *sys.argv[1:]]
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), "-c", str(project), *command)
    try:
        for prompt in PROMPTS:
            wait_until_idle()
            tmux("send-keys", prompt, "Enter")
        wait_until_idle()
        return tmux("capture-pane", "-p", "-e").rstrip()
    finally:
        tmux("kill-server")


with tempfile.TemporaryDirectory() as scratch:
    project = Path(scratch, "studio")
    shutil.copytree(Path(__file__).parents[1] / "examples/tutorial", project)
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.from_ansi(record(project)))
svg = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="arreio"), flags=re.DOTALL)  # No web fonts.
Path(__file__).with_name("terminal.svg").write_text(svg)
