"""The WebFetch tool. The HTTP library and the HTML parser load on its first call."""

from msgspec import Struct

from arreio.core.cancel import ThreadTask
from arreio.core.messages import JsonObject
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.tools.typed import typed_tool


class FetchArguments(Struct):
    """`prompt` is accepted because Claude Code has it, and is ignored."""

    url: str
    prompt: str = ""


def web_tool() -> Tool:
    return typed_tool(
        "WebFetch",
        "Read a web page.",
        FetchArguments,
        _run,
        read_only=True,
        unlisted=("prompt",),
        subject=_subject,
        reaches_outside=True,
    )


def _run(arguments: FetchArguments, context: ToolContext) -> ToolOutput:
    from arreio.tools.webpage import fetch

    return ThreadTask(lambda: fetch(arguments.url, context)).result(context.cancel)


def _subject(arguments: JsonObject) -> str:
    from arreio.tools.webpage import host_of

    return f"domain:{host_of(arguments['url'])}"
