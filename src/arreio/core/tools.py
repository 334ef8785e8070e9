"""What a tool is."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from arreio.core.cancel import Cancel
from arreio.core.events import Emit, ToolProgress
from arreio.core.messages import Image, JsonObject, Section

NO_OUTPUT = "(no output)"


NEED_FOR_ITS_ARGUMENT = "<required>"
"""Among a tool's `unlisted`: it has one argument, and no model needs to be told to give it."""


class ToolSpec(Struct, frozen=True, omit_defaults=True):
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: JsonObject
    """A JSON Schema for every argument that the tool takes."""
    unlisted: tuple[str, ...] = ()
    """Arguments that work, but are left out of the request to save tokens."""

    @property
    def listed_parameters(self) -> JsonObject:
        """The schema as the model sees it. The gate, not the model, enforces the rest."""
        listed = {key: value for key, value in self.parameters.items() if key != "additionalProperties"}
        properties = self.parameters.get("properties", {})
        listed["properties"] = {key: value for key, value in properties.items() if key not in self.unlisted}
        return listed

    @property
    def native_parameters(self) -> JsonObject:
        """The same for a server's own tool calling, where each word of the schema costs tokens."""
        listed = self.listed_parameters
        if NEED_FOR_ITS_ARGUMENT in self.unlisted:
            del listed["required"]
        return listed


class ToolContext(Struct, frozen=True):
    """What a running tool may know and use, beside its arguments."""

    call_id: str
    emit: Emit
    cancel: Cancel
    output_limit: int
    """Characters of result that this model's window can afford."""
    vision: bool

    def progress(self, text: str) -> None:
        self.emit(ToolProgress(self.call_id, text))


class ToolOutput(Struct, frozen=True):
    """What a tool returns, before the gate cuts it to size."""

    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    diff: str | None = None
    details: JsonObject = {}
    kept: tuple[Section, ...] = ()


class Tool(Struct, frozen=True):
    """A tool's code, and the traits by which the gate judges its calls."""

    spec: ToolSpec
    run: Callable[[JsonObject, ToolContext], ToolOutput]
    """Gets arguments that fit the schema. May raise `ToolError`."""
    read_only: bool = False
    """Changes nothing, so it may run beside other such calls."""
    target: Callable[[JsonObject], Path] | None = None
    """The path that a call reads or changes, with its symlinks still unresolved. Path rules apply to it."""
    runs_commands: bool = False
    """Its `command` argument is a shell script. Command rules apply to it."""
    preview: Callable[[JsonObject], str | None] | None = None
    """The diff that a call would make, for an approval. Changes nothing."""
    subject: Callable[[JsonObject], str] | None = None
    """What a rule's brackets are matched against, as in `WebFetch(domain:example.org)`."""
    reaches_outside: bool = False
    """It acts beyond the sandbox, so it needs an allow rule or an approval."""
    is_internal: bool = False
    """It changes only the conversation. Any calls that it makes pass the gate themselves."""
    uses_model: bool = False
    """It asks the model, so as many may run at once as the server has slots."""
    stays_inside: Callable[[JsonObject], bool] | None = None
    """Whether one call of a tool that reaches outside does not, and so needs no leave."""
    always_asks: bool = False
    """No rule, mode or hook can approve a call."""
    whole_schema: JsonObject | None = None
    """What arguments are fitted to, where the model is shown a simpler schema."""
