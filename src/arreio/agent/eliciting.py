"""Putting an MCP server's form to the user, a field at a time."""

from contextlib import suppress

from arreio.agent.turn import TurnContext
from arreio.core.errors import Interrupted, ToolError
from arreio.core.events import ApprovalRequested, QuestionAsked
from arreio.core.messages import JsonObject
from arreio.core.schemas import flattened
from arreio.core.tools import ToolContext
from arreio.hooks.outcome import HookOutcome
from arreio.mcp.forms import Filled, InputForm
from arreio.tools.arguments import fit_to_schema

MAX_FIELDS = 50
TRIES_FOR_A_FIELD = 3
SKIP = "-"


def fill_in(context: ToolContext, form: InputForm) -> Filled:
    """The model never answers: the server asked for a person."""
    assert isinstance(context, TurnContext)
    about: JsonObject = {"mcp_server_name": form.server, "mode": "url" if form.url else "form"}
    with suppress(Interrupted):
        asked = about | {"message": form.message, "requested_schema": form.schema, "url": form.url}
        if filled := _from_hooks(context.fire("Elicitation", asked)):
            return filled
        filled = _from_user(context, form)
        answered = about | {"action": filled.action, "content": filled.content}
        return _from_hooks(context.fire("ElicitationResult", answered)) or filled
    return Filled("cancel")


def _from_hooks(outcome: HookOutcome) -> Filled | None:
    if outcome.blocks:
        return Filled("decline")
    return (
        Filled(*outcome.form) if outcome.form and outcome.form[0] in ("accept", "decline", "cancel") else None
    )


def _from_user(context: TurnContext, form: InputForm) -> Filled:
    turn, schema = context.turn, flattened(form.schema, form.schema)
    fields = schema.get("properties", {})
    wants = (
        f"it wants you to open {form.url}"
        if form.url
        else f"it asks for {', '.join(fields) or 'your consent'}"
    )
    request = ApprovalRequested(
        context.call_id, f"MCP server {form.server}", {"message": form.message}, wants
    )
    answer = turn.approvals.ask(request, turn.emit, turn.cancel)
    if answer is None or answer.choice == "no" or len(fields) > MAX_FIELDS:
        return Filled("decline" if answer else "cancel")
    content: JsonObject = {}
    for name, written in fields.items():
        if (
            value := _ask_for(
                context, name, flattened(written, form.schema), name in schema.get("required", ())
            )
        ) is None:
            return Filled("cancel")
        content |= value
    return Filled("accept", None if form.url else content)


def _choices(field: JsonObject) -> dict[str, object]:
    """By what the user sees."""
    if field.get("type") == ["boolean"]:
        return {"yes": True, "no": False}
    own = flattened(field.get("items"), field) if field.get("type") == ["array"] else field
    titled = [each for each in own.get("anyOf", ()) if isinstance(each, dict) and "const" in each]
    choices = {str(each.get("title") or each["const"]): each["const"] for each in titled}
    return choices | {str(each): each for each in own.get("enum", ())}


def _ask_for(context: TurnContext, name: str, field: JsonObject, is_required: bool) -> JsonObject | None:
    """The field with its value, or no field if it was passed over. `None` if no usable answer came."""
    turn, choices, fault = context.turn, _choices(field), ""
    question = ": ".join(str(each) for each in (field.get("title") or name, field.get("description")) if each)
    if "default" in field or not is_required:
        question += f" ({SKIP} for {field.get('default', 'none')})"
    for _ in range(TRIES_FOR_A_FIELD):
        answer = turn.approvals.ask(
            QuestionAsked(context.call_id, fault + question, tuple(choices)), turn.emit, turn.cancel
        )
        if answer is None:
            return None
        typed = answer.reason.strip()
        if typed in ("", SKIP) and ("default" in field or not is_required):
            return {name: field["default"]} if "default" in field else {}
        value = choices.get(typed, choices.get(typed.lower(), typed))
        if field.get("type") == ["array"]:
            value = [choices.get(each.strip(), each.strip()) for each in typed.split(",")]
        try:
            return fit_to_schema({"properties": {name: field}}, {name: value})[0]
        except ToolError as error:
            fault = f"{str(error).removeprefix('Not run: ')} "
    return None
