"""What the command does, and loads, before it reaches a model."""

import subprocess
import sys

import pytest

import arreio


def test_version_and_help(user):
    assert user.run("--version").stdout == f"arreio {arreio.__version__}\n"
    assert "--tool-mode" in user.run("--help").stdout


@pytest.mark.parametrize(
    ("arguments", "also_absent"), [(["--version"], {"httpx2", "msgspec"}), (["-p", "go"], set())]
)
def test_heavy_libraries_stay_off_the_start_up_path(user, server, arguments, also_absent):
    server.script = ["ok"]
    command = [sys.executable, "-X", "importtime", "-m", "arreio", *server.flags, *arguments]
    done = subprocess.run(command, cwd=user.project, input="", capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    heavy = {"numpy", "xllamacpp", "huggingface_hub", "gguf", "rich", "prompt_toolkit", "mcp", "pydantic"}
    heavy |= {"httpx2", "httpcore2", "anyio", "html", "logging", "asyncio"}
    heavy |= {"yaml", "tree_sitter", "marisa_trie"}
    heavy |= {"ssl", "_hashlib", "email"}
    if sys.version_info < (3, 12):  # Here only typing_extensions would load it.
        heavy.add("inspect")
    assert "arreio" in imported
    assert not imported & (heavy | also_absent)
