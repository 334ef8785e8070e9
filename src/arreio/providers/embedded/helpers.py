"""Starting the embedded server's helper processes."""

import sys
from importlib.util import find_spec

from arreio.core.errors import ArreioError


def python_module(module: str, *arguments: str) -> list[str]:
    """The command for one of them. With -P, a project's files cannot shadow ours."""
    if not all(map(find_spec, ("xllamacpp", "huggingface_hub", "gguf"))):
        raise ArreioError(
            "No model server is in use, and the embedded one is not installed. Start Ollama or "
            'llama.cpp, or run this in Arreio\'s source folder: pip install ".[local]"'
        )
    return [sys.executable, "-P", "-m", f"arreio.providers.embedded.{module}", *arguments]
