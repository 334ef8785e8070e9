"""Trying a server with a few small requests, for what every conversation relies on."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from arreio.agent.actor import Actor
from arreio.agent.findings import Finding
from arreio.agent.mending import with_mending
from arreio.agent.turn import Turn
from arreio.core.cancel import Cancel
from arreio.core.errors import ArreioError, ContextOverflow, Interrupted
from arreio.core.events import Event, Notice
from arreio.core.messages import AssistantMessage, Message, ToolResult, UserMessage
from arreio.core.preamble import Preamble
from arreio.core.profile import Profile
from arreio.core.stopping import Allowance
from arreio.core.text import shorten
from arreio.core.tools import ToolSpec
from arreio.providers.faults import ToolsUnsupported

SECONDS = 300
CACHED_FROM_TOKENS = 4200
"""Hosted providers cache no shorter prefix than 1,024 to 4,096 tokens."""
MAX_UNSTATED_WINDOW = 32_768
"""To fill a window that is only assumed could cost real money."""
_SYSTEM = "You have a tool. Call it when asked, and then answer with its result."
_REQUEST = "Call get_code for the door named north, and tell me the code."
_PARAMETERS = {"type": "object", "properties": {"door": {"type": "string"}}, "required": ["door"]}
_TOOL = ToolSpec("get_code", "Get the code of a door.", _PARAMETERS)
_CODE = "4729"


def try_server(actor: Actor, cancel: Cancel) -> Iterator[Finding]:
    """No tool runs, and nothing is logged. A model may be at fault too, so no finding is a failure."""
    trial = _Trial(actor, cancel)
    for check, run in (("call", trial.converse), ("overflow", trial.overflow)):
        allowance = Allowance(SECONDS)
        trial.turn.cancel = Cancel()
        try:
            with trial.turn.cancel.following(cancel), allowance.running(trial.turn.cancel):
                for finding in run():
                    yield finding
                    check = "second step"
        except ArreioError as error:
            yield Finding(check, "warn", str(error))
            break
        except Interrupted:
            cancel.check()
            yield Finding(check, "warn", f"no answer in {SECONDS} s. Check the server's log.")
            break
    yield from (Finding("requests", "warn", each) for each in dict.fromkeys(trial.notices))


class _Trial:
    """A short conversation in the actor's tool mode, with one made-up tool."""

    def __init__(self, actor: Actor, cancel: Cancel) -> None:
        self.notices: list[str] = []
        self.turn = Turn(self._note, cancel)
        self._actor = actor

    def converse(self) -> Iterator[Finding]:
        info = self._actor.info
        padding = 0 if info.is_local else min(CACHED_FROM_TOKENS, info.window // 2)
        system = f"Ignore this padding:{' a' * padding}\n\n{_SYSTEM}" if padding else _SYSTEM
        history: list[Message] = [UserMessage(_REQUEST)]
        first = self._reply(system, history)
        if call := next((each for each in first.calls if each.name == _TOOL.name and not each.problem), None):
            yield Finding("call", "ok", f"{call.name} was called")
        else:
            said = shorten(first.text or "nothing", 60)
            yield Finding("call", "warn", f"the model made none, and said: {said}. Try another --tool-mode.")
        results: list[Message] = [ToolResult(each.id, each.name, _CODE) for each in first.calls]
        history += first, *(results or [UserMessage(f"The code is {_CODE}. Tell me the code.")])
        second = self._reply(system, history)
        if _CODE in second.text:
            yield Finding("second step", "ok", "the result reached the model")
        else:
            yield Finding("second step", "warn", "the answer lacks the result. Try another --tool-mode.")
        usage = second.usage
        if usage.cached_tokens:
            yield Finding("cache", "ok", f"{usage.cached_tokens} of {usage.input_tokens} tokens were reused")
        elif self._actor.model.provider.protocol == "ollama":
            yield Finding("cache", "ok", "Ollama does not report it")
        else:
            yield Finding("cache", "warn", "no reuse was reported, so each step may read the whole prompt.")

    def overflow(self) -> Iterator[Finding]:
        info = self._actor.info
        if not info.real_window and (
            info.window > MAX_UNSTATED_WINDOW or info.quirks.assumed_window > info.window
        ):
            yield Finding("overflow", "ok", "not tried, since the server does not report its window")
            return
        tokens = (info.real_window or info.window) * 11 // 10
        try:
            reply = self._reply(_SYSTEM, [UserMessage(f"{' a b' * (tokens // 2)}\nSay OK.")])
        except ContextOverflow:
            yield Finding("overflow", "ok", "a request that is too long is refused, so compaction follows")
            return
        read = reply.usage.input_tokens
        if read >= tokens:
            yield Finding(
                "overflow", "warn", f"it took {read} tokens. Set the real size with --context-window."
            )
        else:
            remedy = "Set --context-window below the server's window."
            yield Finding("overflow", "warn", f"{tokens} tokens were sent, and cut in silence. {remedy}")

    def _reply(self, system: str, history: Sequence[Message]) -> AssistantMessage:
        actor, turn = self._actor, self.turn

        def attempt(_: Sequence[Message]) -> AssistantMessage:
            own: Preamble = actor.briefing.preamble
            profile = Profile(
                acts_first=own.profile.acts_first, max_reply_tokens=own.profile.max_reply_tokens
            )
            preamble = replace(own, system=system, tools=(_TOOL,), profile=profile)
            return actor.model.reply(preamble, history, turn.emit, turn.cancel)

        def mend(error: ArreioError) -> bool:
            has_left = isinstance(error, ToolsUnsupported) and actor.leave_native_mode()
            self.notices += [f"{error} Arreio does that by itself."] if has_left else []
            return has_left

        return with_mending(actor, turn, attempt, mend, has_history=False)

    def _note(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.notices.append(event.text)
