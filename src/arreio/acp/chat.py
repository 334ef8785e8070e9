"""One conversation in the editor. Its methods block, so the server calls them on threads."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress

from msgspec import convert

from arreio.acp.editor import Editor
from arreio.acp.slash import COMMANDS
from arreio.acp.updates import Updates, as_content, aside
from arreio.api import Answer, Prompt, Session
from arreio.config.trust import record_trust
from arreio.core import events
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, Interrupted
from arreio.core.messages import JsonObject, new_call_id
from arreio.core.model import PERMISSION_MODES
from arreio.core.stopping import Stopped
from arreio.display.approval import approval_lines, visible
from arreio.display.transcript import transcript

_MODES = {
    "auto": "Works freely inside the sandbox",
    "default": "Asks before each change",
    "acceptEdits": "Edits files, and asks before commands",
    "plan": "Only reads, and answers with a plan",
    "dontAsk": "Refuses whatever would ask",
    "bypassPermissions": "Asks for nothing",
}
_STOP_REASONS = {
    "interrupted": "cancelled",
    "max_turns": "max_turn_requests",
    "max_tokens": "max_tokens",
    "refused": "refusal",
}


class Chat:
    """Plays its turns, and keeps the editor told of its mode, model and commands."""

    def __init__(self, session: Session, editor: Editor, reopen: Callable[[Session], Session]) -> None:
        self.editor = editor
        self.busy = threading.Lock()
        self._reopen = reopen
        self._updates = Updates(session.project.folder)
        self._has_asked_for_trust = False
        self._commands: dict[str, str] = {}
        self._use(session)

    def state(self) -> JsonObject:
        """The modes and options, as the answer to opening a conversation has them."""
        session, overview = self.session, self.session.inspector.overview()
        may_bypass = session.project.settings.default_mode == "bypassPermissions"
        modes = {name: each for name, each in _MODES.items() if may_bypass or name != "bypassPermissions"}
        options = [_option("mode", "Mode", session.mode, modes)]
        if model := overview.model:
            options.append(
                _option("model", "Model", model.name, dict.fromkeys([model.name, *model.alternatives]))
            )
        listed = [{"id": name, "name": name, "description": each} for name, each in modes.items()]
        return {"modes": {"currentModeId": session.mode, "availableModes": listed}, "configOptions": options}

    def set_mode(self, name: str) -> None:
        offered = [each["id"] for each in self.state()["modes"]["availableModes"]]
        if (mode := PERMISSION_MODES.get(name.lower())) not in offered or mode is None:
            raise ArreioError(f"The mode is one of {', '.join(offered)}.")
        self.session.mode = mode
        self.editor.send({"sessionUpdate": "current_mode_update", "currentModeId": mode})

    def set_model(self, name: str) -> None:
        self.session.change_model(name, self.show, self.editor.cancel)

    def replay(self) -> None:
        for update in self._updates.of_history(transcript(self.session.inspector.overview().log)):
            self.editor.send(update)

    def offer_commands(self) -> None:
        commands = {name: each.purpose for name, each in COMMANDS.items()} | self.session.inspector.commands()
        if commands != self._commands:
            self._commands = commands
            listed = [{"name": name[1:], "description": each[:200]} for name, each in commands.items()]
            self.editor.send({"sessionUpdate": "available_commands_update", "availableCommands": listed})

    def play(self, prompt: Prompt, cancel: Cancel) -> str:
        """Returns why it stopped, in the protocol's words."""
        with suppress(Interrupted):
            self._ask_for_trust()
            cancel.check()
            name, _, arguments = prompt.text.strip().partition(" ")
            if command := COMMANDS.get(name.lower()):
                try:
                    self.editor.send(command.run(self.session, arguments.strip(), self.show, cancel))
                except Stopped as stopped:
                    self.editor.send(aside(str(stopped)))
                return "end_turn"
            return self._stream(prompt, cancel)
        return "cancelled"

    def show(self, event: events.Event) -> None:
        edited = (
            self._updates.path_of(event.call_id)
            if isinstance(event, events.ToolFinished) and event.diff
            else None
        )
        self._updates.folder = self.session.inspector.folder()
        for update in self._updates.of_event(event):
            self.editor.send(update)
        if edited:
            self.editor.catch_up(edited.resolve())

    def close(self) -> None:
        self.editor.cancel.set()
        with self.busy:
            self.session.close()

    def _use(self, session: Session) -> None:
        self.session = session
        session.read_buffers_with(self.editor.buffer)
        session.listen(self.show)

    def _stream(self, prompt: Prompt, cancel: Cancel) -> str:
        had_a_model = self.session.inspector.overview().model is not None
        stop = Cancel()  # The stream sets its own when it ends.
        with stop.following(cancel):
            for event in self.session.stream(prompt, stop):
                self.show(event)
                if isinstance(event, events.ApprovalRequested):
                    self._approve(event)
                elif isinstance(event, events.QuestionAsked) and event.choices:
                    self._put_question(event)
        assert isinstance(event, events.Result)
        if cancel.is_set():
            return "cancelled"
        if event.status == "error":
            raise ArreioError(event.reason)
        if event.reason.strip():
            self.editor.send(aside(event.reason))
        if not had_a_model:
            self.editor.send(
                {"sessionUpdate": "config_option_update", "configOptions": self.state()["configOptions"]}
            )
        self.offer_commands()
        return _STOP_REASONS.get(event.status, "end_turn")

    def _approve(self, request: events.ApprovalRequested) -> None:
        call = self._updates.call(request.call_id, request.name, request.arguments, request.diff)
        # A title is cut short, and the user must see all that they approve.
        shown = [
            visible(f"It needs approval: {request.reason}"),
            *([] if "content" in call else approval_lines(request)),
        ]
        call["content"] = [*call.get("content", ()), as_content("\n".join(shown))]
        options = [("once", "Allow", "allow_once")]
        if request.always:
            rules = visible(", ".join(request.always))
            options.append(("conversation", f"Allow {rules} in this conversation", "allow_always"))
            options.append(("always", f"Always allow {rules}", "allow_always"))
        chosen = self.editor.choose(call | {"status": "pending"}, [*options, ("no", "Refuse", "reject_once")])
        if chosen:
            self.session.answer(request, convert({"choice": chosen}, Answer))

    def _put_question(self, question: events.QuestionAsked) -> None:
        """The protocol's one way to ask is a choice. Any other question ends the turn."""
        options = [(str(at), each, "allow_once") for at, each in enumerate(question.choices)]
        call = {"toolCallId": question.call_id, "title": question.question, "kind": "other"}
        chosen = self.editor.choose(call, [*options, ("other", "Something else", "reject_once")])
        if chosen and chosen.isdecimal():
            self.session.answer(question, Answer("once", question.choices[int(chosen)]))

    def _ask_for_trust(self) -> None:
        old, withheld = self.session, self.session.project.trust.withheld
        if self._has_asked_for_trust or not withheld:
            return
        self._has_asked_for_trust = True
        lines = [
            visible(f"{name}: {json.dumps(value, ensure_ascii=False)}") for name, value in withheld.items()
        ]
        call = {
            "toolCallId": new_call_id(),
            "title": "Trust this folder's settings?",
            "kind": "other",
            "content": [as_content("\n".join(lines))],
        }
        self.editor.send({"sessionUpdate": "tool_call", "status": "pending", **call})
        is_trusted = (
            self.editor.choose(
                call, [("yes", "Trust them", "allow_always"), ("no", "Go on without them", "reject_once")]
            )
            == "yes"
        )
        self.editor.send(
            {
                "sessionUpdate": "tool_call_update",
                "toolCallId": call["toolCallId"],
                "status": "completed" if is_trusted else "failed",
            }
        )
        if is_trusted:
            record_trust(old.project.folder, withheld)  # Exactly what was shown.
            old.close()
            self._use(self._reopen(old))
            self.session.take_over_from(old)


def _option(key: str, name: str, current: str, choices: "dict[str, str] | dict[str, None]") -> JsonObject:
    listed = [{"value": value, "name": value, "description": each} for value, each in choices.items()]
    return {
        "id": key,
        "name": name,
        "category": key,
        "type": "select",
        "currentValue": current,
        "options": listed,
    }
