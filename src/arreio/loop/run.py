"""Send the context, run the calls, append the results, and repeat until the model calls nothing.

The loop never prints. Storage, the model, the tool gate, compaction and hooks are passed in.
"""

from dataclasses import dataclass, field

from arreio.core.cancel import Cancel
from arreio.core.errors import ContextOverflow, GarbledCall, Interrupted
from arreio.core.events import Emit, Notice, ReplyFinished, Status, StepStarted, ToolFinished
from arreio.core.messages import AssistantMessage, Usage, UserMessage
from arreio.core.text import counted
from arreio.loop.calls import run_calls
from arreio.loop.ports import Gate, History, Model, Supervisor
from arreio.loop.watch import REPEAT_WARNING, Stalled, Watch

GARBLED = "Your last tool call could not be parsed. Send it again, complete and in the exact format."
EMPTY = "Your reply was empty. Call a tool, or give your answer."
CUT_SHORT = "Your reply hit the output limit. Go on from where it stopped, briefly."


class Halted(Exception):
    """A hook ended the run."""


@dataclass
class Run:
    """One request of the user's, carried through as many steps as it takes."""

    history: History
    model: Model
    gate: Gate
    supervisor: Supervisor
    emit: Emit
    cancel: Cancel
    max_turns: int | None = None
    answer: str = ""
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    _watch: Watch = field(default_factory=Watch)

    def until_finished(self) -> tuple[Status, str]:
        """How the run ended and why. Whatever happens, every call is left with a result."""
        try:
            while self.steps != self.max_turns:
                if ending := self._step():
                    return ending
            return "max_turns", f"Reached the limit of {counted(self.steps, 'turn')} (--max-turns)."
        except Stalled as stalled:
            return "stalled", f"{stalled} Rephrase the request, or try another model."
        except Halted as halted:
            return "halted", str(halted)
        except Interrupted:
            return "interrupted", "Interrupted."
        finally:
            for result in self.history.answer_open_calls():
                self.emit(ToolFinished(result.call_id, result.name, result.output, is_error=True))

    def _step(self) -> tuple[Status, str] | None:
        self.cancel.check()
        self.supervisor.before_request(self.emit, self.cancel)
        self.steps += 1
        self.emit(StepStarted(self.steps))
        try:
            reply = self._ask_model()
        except GarbledCall as error:
            self._ask_again(f"The server could not parse the model's tool call ({error})", GARBLED)
            return None
        self.history.append(reply)
        self.usage += reply.usage
        self.emit(ReplyFinished(reply.text, reply.thinking, bool(reply.calls), reply.usage))
        if reply.calls:
            self.answer = ""
            results = run_calls(reply.calls, self.gate, self.history, self.emit, self.cancel)
            if self._watch.needs_warning(reply.calls, results):
                self._tell_model("The model is repeating itself, and was warned.", REPEAT_WARNING)
            return None
        self.answer += reply.text
        if reply.stop == "refusal":
            return "refused", "The model or its provider refused the request."
        if reply.stop == "length":
            self._ask_again("The reply hit the output limit", CUT_SHORT)
        elif not reply.text.strip():
            self._ask_again("The model's reply was empty", EMPTY)
        elif objection := self.supervisor.objection(self.answer, self.emit, self.cancel):
            self.answer = ""
            self.history.append(UserMessage(objection, from_harness=True))
        else:
            return "done", ""
        return None

    def _ask_model(self) -> AssistantMessage:
        while True:
            try:
                return self.model.reply(self.history.messages, self.emit, self.cancel)
            except ContextOverflow as overflow:
                self.supervisor.make_room(overflow, self.emit, self.cancel)

    def _ask_again(self, what_happened: str, note: str) -> None:
        self._watch.setback(what_happened)
        self._tell_model(f"{what_happened}. Asking again.", note)

    def _tell_model(self, notice: str, note: str) -> None:
        self.emit(Notice(notice))
        self.history.append(UserMessage(note, from_harness=True))
