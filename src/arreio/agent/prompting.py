"""From what the user typed to the first message of a turn."""

import os
from collections.abc import Sequence
from pathlib import Path

from arreio.agent.actor import Actor
from arreio.agent.gate import ToolGate
from arreio.agent.hooks import as_sections
from arreio.agent.playbook import Playbook
from arreio.agent.skills import slash_command
from arreio.agent.turn import Turn
from arreio.context.instructions import mentioned_files
from arreio.context.markdown import outside_code
from arreio.core.events import Notice
from arreio.core.messages import Section, ToolCall, ToolResult, UserMessage
from arreio.core.patterns import lazy_pattern
from arreio.core.stopping import Stopped
from arreio.core.text import shorten

PLANNING = Section("mode", "Plan mode: only read and search. Change nothing, and answer with your plan.")

_MENTION = lazy_pattern(r"(?<![^\s(])@(?:\\ |[^\s`()<>])+")


def first_message(
    playbook: Playbook, actor: Actor, turn: Turn, typed: str, named: Sequence[str], pending: Sequence[Section]
) -> UserMessage:
    """`typed` is the part of the prompt in which `@file` attaches a file. Raises if a hook refuses."""
    outcome = actor.hooks.fire("UserPromptSubmit", {"prompt": turn.prompt}, turn)
    if outcome.blocks or turn.halted():
        raise Stopped("halted", f"A hook refused the prompt: {' '.join(outcome.blocks) or turn.halted()}")
    kept = [*pending, *as_sections("UserPromptSubmit hook", outcome), *slash_command(playbook, actor, turn)]
    files = _attachments(actor, turn, "" if typed.startswith("/") else typed, named)
    kept += [Section(f"file {name}", f"{name}:\n{result.output}") for name, result in files.items()]
    kept += [section for result in files.values() for section in result.kept]
    images = tuple(image for result in files.values() for image in result.images)
    return UserMessage(turn.prompt, images, kept=tuple(kept))


def mode_change(actor: Actor) -> tuple[Section, ...]:
    was_planning = actor.conversation.ledger.kept.get(PLANNING.source) == PLANNING
    if was_planning == (actor.mode == "plan"):
        return ()
    return (Section(PLANNING.source, "Plan mode is off.") if was_planning else PLANNING,)


def _attachments(actor: Actor, turn: Turn, typed: str, named: Sequence[str]) -> dict[str, ToolResult]:
    workspace, gate = actor.workspace, ToolGate(actor, turn)
    resources: dict[str, ToolCall] = {}
    for mention in dict.fromkeys(_MENTION.findall(outside_code(typed))):
        name = mention[1:].rstrip(".,;:!?")
        if resource := actor.hub.mentioned_resource(name):
            resources[name] = ToolCall(f"resource{len(resources)}", "ReadMcpResourceTool", resource)
            continue
        # A word such as @ana or @property is no file name.
        is_path = "." in name or "/" in name or os.path.isdir(workspace.folder / name)
        if name and is_path and not any(mentioned_files(mention, workspace.folder)):
            turn.emit(Notice(f"@{shorten(name, 200)} is not a file here, so nothing was attached for it."))
    names = dict.fromkeys(map(workspace.name, [*mentioned_files(typed, workspace.folder), *map(Path, named)]))
    calls = {name: ToolCall(f"mention{at}", "Read", {"file_path": name}) for at, name in enumerate(names)}
    return {name: gate.run(call) for name, call in (calls | resources).items()}
