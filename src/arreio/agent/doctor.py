"""Checking a set-up. Each finding that is not fine comes with a remedy."""

import os
import shlex
import shutil
from collections.abc import Iterator

from arreio.agent.actor import Actor
from arreio.agent.conformance import try_server
from arreio.agent.equipment import Equipment
from arreio.agent.findings import Finding
from arreio.context.budget import section_tokens
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError
from arreio.core.events import Event, Notice
from arreio.core.parts import NEEDS_TRUST, Part
from arreio.core.text import counted, shorten
from arreio.hooks.config import Hook
from arreio.providers.wire import Measurable

SMALL_WINDOW = 8000

_SHELL_WORDS = {
    "if",
    "for",
    "while",
    "case",
    "cd",
    "exit",
    "source",
    ".",
    "export",
    "set",
    "read",
    "exec",
    "command",
}


def examine(main: Actor, sends_requests: bool, cancel: Cancel) -> Iterator[Finding]:
    equipment = main.equipment
    equipment.customs.inventory.take_summary()  # Each part gets a line of its own.
    warnings = equipment.take_warnings()
    equipment.hub.start()
    yield from _model(main, cancel)
    # The embedded server is Arreio's own, and its check is the one for speed.
    if sends_requests and main.is_ready and not isinstance(main.model.provider, Measurable):
        yield from try_server(main, cancel)
    sandbox = equipment.sandbox
    try:
        if sandbox.works():
            yield Finding(
                "sandbox", "ok", f"{sandbox.kind}, network {'on' if sandbox.limits.network else 'off'}"
            )
        else:
            yield Finding(
                "sandbox", "fail" if sandbox.problem else "warn", sandbox.problem or "off. Use --sandbox on."
            )
    except ArreioError as error:
        yield Finding("sandbox", "fail", str(error))
    if not shutil.which("git"):
        yield Finding("undo", "fail", "git is not installed. Install it.")
    yield from (_hook(hook, equipment) for hook in equipment.hooks.hooks)
    if not equipment.hooks.hooks:
        yield Finding("hooks", "ok", "none")
    yield from servers(equipment, cancel)
    if not equipment.hub.connections:
        yield Finding("MCP", "ok", "none")
    yield from (Finding("settings", "warn", warning) for warning in warnings)
    yield from (_part(each) for each in equipment.customs.inventory.parts)


def _part(part: Part) -> Finding:
    detail = f"{part.state}{f', as {part.reason}' if part.reason else ''} ({part.file})"
    is_fine = part.state in ("loaded", "off") and part.reason != NEEDS_TRUST
    return Finding(
        f"{part.kind} {part.name} {shorten(part.runs, 80) if part.kind == 'hook' else ''}".strip(),
        "ok" if is_fine else "warn",
        detail,
        part.state,
        part.file,
    )


def servers(equipment: Equipment, cancel: Cancel) -> Iterator[Finding]:
    equipment.hub.start()
    for connection in equipment.hub.connections:
        connection.wait(cancel)
        config, check = connection.config, f"MCP {connection.name}"
        if connection.failure or not connection.catalogue:
            remedy = "Check its address." if config.url else "Check its command, or remove it."
            yield Finding(check, "fail", f"{connection.failure} {remedy}")
        else:
            tools, prompts = len(connection.catalogue.tools), len(connection.catalogue.prompts)
            offers = f"{counted(tools, 'tool')}, {counted(prompts, 'prompt')}"
            yield Finding(check, "ok", f"{config.type}, {offers}")
            for name, cause in connection.catalogue.left_out.items():
                yield _part(Part(check, name, config.url or config.command, "unsupported", cause))


def _model(main: Actor, cancel: Cancel) -> Iterator[Finding]:
    seen: list[Event] = []
    try:
        model = main.equipment.project.open_model(main.model_name, seen.append, cancel, may_fetch=False)
    except ArreioError as error:
        yield Finding("model", "fail", str(error))
        return
    main.use(model)
    info, fixed = model.info, section_tokens(main.briefing.sections)
    yield Finding("model", "ok", f"{info.name} ({info.provider})")
    notices = [each.text for each in seen if isinstance(each, Notice) and not each.text.startswith("Loading")]
    yield from (Finding("model", "warn", text) for text in notices)
    if isinstance(model.provider, Measurable):
        yield from _speed(model.provider, cancel)
    window = f"{info.window} tokens, about {fixed} of them fixed"
    if fixed > info.window - info.reply_limit:
        yield Finding("window", "fail", f"{window}. See `arreio context` for what to shorten.")
    elif info.window < SMALL_WINDOW or fixed > info.window // 2:
        yield Finding("window", "warn", f"{window}. Give the server a larger one, or see `arreio context`.")
    else:
        yield Finding("window", "ok", window)
    mode = main.briefing.preamble.tool_mode
    if {"native": info.native_tools, "grammar": info.enforces_schema, "text": True}[mode]:
        yield Finding("tool mode", "ok", mode)
    else:
        remedy = "which the server does not report for this model. Leave --tool-mode out."
        yield Finding("tool mode", "warn", f"{mode}, {remedy}")


def _speed(provider: Measurable, cancel: Cancel) -> Iterator[Finding]:
    try:
        checkup = provider.check_up(cancel)
    except ArreioError as error:
        yield Finding("speed", "warn", str(error))
        return
    yield Finding("speed", "ok", f"can {checkup.speed.described()}, with {checkup.engine}")
    if checkup.why_default:
        yield Finding("default", "ok", checkup.why_default)
    if checkup.advice:
        yield Finding("GPU", "warn", checkup.advice)


def _hook(hook: Hook, equipment: Equipment) -> Finding:
    """Without running it, since a hook may have effects."""
    handler, check = hook.handler, f"hook {hook.event}"
    if handler.type == "http":
        return Finding(check, "ok", f"{handler.url} (not contacted)")
    for at, word in enumerate(hook.words(equipment.project.folder)[:2] if handler.type == "command" else ()):
        if set(word) & set("$=;({[`|&<>") or word in _SHELL_WORDS:
            break
        path = equipment.project.folder / os.path.expanduser(word)
        if at == 0 and not shutil.which(
            str(path) if "/" in word else word, path=equipment.environment().get("PATH")
        ):
            remedy = (
                f"Run: chmod +x {shlex.quote(str(path))}"
                if path.is_file()
                else f"Install it, or mend {hook.source}."
            )
            return Finding(check, "fail", f"{word} cannot be run. {remedy}")
        if at == 1 and word.endswith((".py", ".sh", ".js")) and not path.exists():
            return Finding(check, "fail", f"{word} does not exist. Mend {hook.source}.")
    return Finding(check, "ok", handler.label)
