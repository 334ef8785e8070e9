"""An answer that must be JSON of a given shape."""

import json
import re
from collections.abc import Sequence

from msgspec.structs import replace

from arreio.agent.playbook import ActorExtension
from arreio.agent.protocols import Shape
from arreio.core.events import Notice
from arreio.core.messages import Section, UserMessage
from arreio.core.patterns import lazy_pattern
from arreio.core.preamble import Preamble
from arreio.core.stopping import Stopped
from arreio.core.text import shorten

MAX_REQUESTS = 3
_FENCED = lazy_pattern(r"\s*```\w*\s*\n(.*)```\s*", re.DOTALL)


class TypedResult(ActorExtension):
    """Validates the answer, and asks again for one that does not fit, under the server's grammar if it can.

    A grammar would rule out every call, so it is used only once the work is done, or if there are no tools.
    """

    _requests = 0
    _request = ""

    @property
    def _shape(self) -> Shape:
        assert self.turn.shape is not None
        return self.turn.shape

    def applies(self) -> bool:
        return self.turn.shape is not None

    def opening(self) -> Sequence[Section]:
        if self.actor.briefing.preamble.tool_mode == "grammar" and self.actor.briefing.preamble.tools:
            return ()  # Its replies have a format already, and it would confuse the two.
        return [Section("result format", f"Your final answer must be only JSON that fits {self._schema()}")]

    def adjust(self, preamble: Preamble) -> Preamble:
        last = self.actor.conversation.messages[-1]
        was_asked = isinstance(last, UserMessage) and last.text == self._request
        can_enforce = self.actor.info.enforces_schema or preamble.tool_mode == "grammar"
        if can_enforce and (was_asked or not preamble.tools):
            return replace(preamble, reply_schema=self._shape.schema)
        return preamble

    def objection(self, answer: str) -> str | None:
        fenced = _FENCED.fullmatch(answer)
        text = (fenced[1] if fenced else answer).strip()
        try:
            self.turn.output = self._shape.read(text)
        except ValueError as error:
            return self._ask_again(shorten(str(error), 300).rstrip("."))
        self.turn.answer = text
        return None

    def _ask_again(self, problem: str) -> str:
        if self._requests == MAX_REQUESTS:
            raise Stopped(
                "invalid_result",
                f"After {MAX_REQUESTS + 1} answers, the result still does not fit the schema: {problem}. "
                "Use a simpler schema, or another model.",
            )
        self._requests += 1
        self.turn.emit(Notice(f"Asking for the result as JSON that fits the schema ({problem})."))
        self._request = f"Not accepted: {problem}. Give the result as only JSON that fits {self._schema()}"
        return self._request

    def _schema(self) -> str:
        return f"this schema: {json.dumps(self._shape.schema, ensure_ascii=False, separators=(',', ':'))}"
