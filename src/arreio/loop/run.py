"""Send the context, run the calls, append the results, and repeat until the model calls nothing.

The loop never prints. Storage, the model, the tool gate, compaction and hooks are passed in.
"""

from arreio.core.errors import GarbledCall, Overthinking, Runaway
from arreio.core.events import Notice, Retrying, ToolFinished
from arreio.core.messages import UserMessage
from arreio.core.stopping import Stopped
from arreio.loop.calls import run_calls
from arreio.loop.ports import Caller, Gate, Model, Transcript
from arreio.loop.watch import REPEAT_WARNING, Watch

GARBLED = "Your last tool call could not be parsed. Send it again, complete and in the exact format."
EMPTY = "Your reply was empty. Call a tool, or give your answer."
RAN_AWAY = "Your reply kept repeating itself and was discarded. Call a tool, or give a short answer."
OVERTHOUGHT = "You thought for too long. Think briefly, then call a tool or give your answer."
CUT_SHORT = "Your reply hit the output limit. Go on from where it stopped, briefly."


class Loop:
    """Carries one turn through as many steps as it takes."""

    def __init__(self, transcript: Transcript, model: Model, gate: Gate, caller: Caller) -> None:
        self._transcript = transcript
        self._model = model
        self._gate = gate
        self._caller = caller
        self._watch = Watch()

    def run(self) -> None:
        """Returns once an answer stands, or raises. Whatever happens, every call is left with a result."""
        try:
            is_done = False
            while not is_done:
                is_done = self._step()
        finally:
            for result in self._transcript.answer_open_calls():
                self._caller.emit(ToolFinished(result.call_id, result.name, result.output, is_error=True))

    def _step(self) -> bool:
        caller = self._caller
        try:
            reply = self._model.next_reply()
        except GarbledCall as error:
            self._ask_again(f"The server could not parse the model's tool call ({error})", GARBLED)
            return False
        except Runaway as error:
            self._watch.setback(str(error))
            caller.emit(Retrying(f"{error}, so it was stopped.", 0))
            note = OVERTHOUGHT if isinstance(error, Overthinking) else RAN_AWAY
            self._transcript.append(UserMessage(note, from_harness=True))
            return False
        if reply.calls:
            caller.answer = ""
            results = run_calls(reply.calls, self._gate, self._transcript, caller.cancel)
            if self._watch.needs_warning(reply.calls, results):
                self._tell_model("The model is repeating itself, and was warned.", REPEAT_WARNING)
            return False
        caller.answer += reply.text
        if reply.stop == "refusal":
            raise Stopped("refused", "The model or its provider refused the request.")
        if reply.stop == "length":
            self._ask_again("The reply hit the output limit", CUT_SHORT)
        elif not reply.text.strip():
            self._ask_again("The model's reply was empty", EMPTY)
        elif objection := self._model.objection(caller.answer):
            caller.answer = ""
            self._transcript.append(UserMessage(objection, from_harness=True))
        else:
            return True
        return False

    def _ask_again(self, what_happened: str, note: str) -> None:
        self._watch.setback(what_happened)
        self._tell_model(f"{what_happened}. Asking again.", note)

    def _tell_model(self, notice: str, note: str) -> None:
        self._caller.emit(Notice(notice))
        self._transcript.append(UserMessage(note, from_harness=True))
