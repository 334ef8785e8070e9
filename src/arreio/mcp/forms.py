"""A server's request for input from the user, which MCP calls elicitation."""

from collections.abc import Callable

from msgspec import Struct

from arreio.core.messages import JsonObject


class InputForm(Struct, frozen=True):
    """Fields to fill in, or an address to visit."""

    server: str
    message: str
    schema: JsonObject
    url: str = ""


class Filled(Struct, frozen=True):
    """The answer. `action` is `accept`, `decline` or `cancel`."""

    action: str
    content: JsonObject | None = None


FillIn = Callable[[InputForm], Filled]
