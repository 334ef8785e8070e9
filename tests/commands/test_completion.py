"""The completion scripts, in the real shells."""

import shutil
import subprocess

import pytest

ASK_BASH = 'source done; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _shtab_arreio; echo "${COMPREPLY[@]}"'


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("acce", "accents"),
        ("--max-tu", "--max-turns"),
        ("build --stat", "--status"),
        ("accents no", "notes.md"),
    ],
)
def test_bash_completes_commands_flags_and_files(user, typed, offered):
    user.write("notes.md", "")
    user.write("done", user.run("completion", "bash").stdout)
    command = ["bash", "-c", ASK_BASH, "bash", "arreio", *typed.split()]
    done = subprocess.run(command, cwd=user.project, capture_output=True, text=True)
    assert done.stdout.split() == [offered]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_can_read_their_script(user, shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    script = user.write("script", user.run("completion", shell).stdout)
    assert "max-turns" in script.read_text()
    subprocess.run([shell, "-n", script], check=True)
