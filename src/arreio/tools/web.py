"""The WebFetch tool. The HTTP library and the HTML parser load on its first call."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from arreio.core.cancel import ThreadTask
from arreio.core.messages import JsonObject
from arreio.core.tools import NEED_FOR_ITS_ARGUMENT, Tool, ToolContext, ToolOutput
from arreio.tools.typed import typed_tool


class FetchArguments(Struct):
    """`prompt` is accepted because Claude Code has it, and is ignored."""

    url: str
    prompt: str = ""


def web_tool(servers: Callable[[], Mapping[int, int]]) -> Tool:
    """`servers` gives the host's port for each one that listens in the sandbox."""
    return typed_tool(
        "WebFetch",
        "Read a web page.",
        FetchArguments,
        lambda arguments, context: _run(arguments, context, servers()),
        read_only=True,
        unlisted=("prompt", NEED_FOR_ITS_ARGUMENT),
        subject=_subject,
        reaches_outside=True,
        stays_inside=lambda arguments: _is_in_the_sandbox(arguments, servers()),
    )


def _run(arguments: FetchArguments, context: ToolContext, servers: Mapping[int, int]) -> ToolOutput:
    from arreio.tools.webpage import fetch

    return ThreadTask(lambda: fetch(arguments.url, context, servers)).result(context.cancel)


def _is_in_the_sandbox(arguments: JsonObject, servers: Mapping[int, int]) -> bool:
    from arreio.tools.webpage import in_the_sandbox

    return in_the_sandbox(arguments["url"], servers) is not None


def _subject(arguments: JsonObject) -> str:
    from arreio.tools.webpage import host_of

    return f"domain:{host_of(arguments['url'])}"
