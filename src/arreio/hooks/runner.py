"""Firing an event: the matching hooks run side by side, and their answers become one outcome."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import Interrupted
from arreio.core.events import Emit, HookFinished
from arreio.core.messages import JsonObject
from arreio.core.verdicts import FORMAT_VARIABLE
from arreio.hooks.config import MATCHED_FIELD, Hook
from arreio.hooks.handlers import run_handler, tool_input_variable
from arreio.hooks.outcome import HookOutcome, absorb

SECONDS_FOR_BACKGROUND_HOOKS = 1.5


class HookRunner:
    """Holds the configured hooks, and runs those that match each event."""

    def __init__(
        self, hooks: Sequence[Hook], project: Path, environment: Callable[[], Mapping[str, str]]
    ) -> None:
        self.hooks = hooks
        self._project = project
        self._environment = environment
        self._events = {hook.event for hook in hooks}
        self._closing = Cancel()
        self._background: list[threading.Thread] = []

    def listens_to(self, event: str) -> bool:
        return event in self._events

    def fire(
        self,
        event: str,
        given: JsonObject,
        emit: Emit,
        cancel: Cancel,
        satisfies: Callable[[str], bool] = lambda _: False,
        variables: Mapping[str, str] | None = None,
    ) -> HookOutcome:
        """`satisfies` says whether the call at hand matches a handler's `if` rule."""
        chosen: list[Hook] = []
        for hook in self.hooks:
            is_wanted = hook.event == event and hook.matches(str(given.get(MATCHED_FIELD[event] or "", "")))
            is_repeat = any(hook.handler == each.handler for each in chosen)
            if (
                is_wanted
                and not is_repeat
                and (not hook.handler.condition or satisfies(hook.handler.condition))
            ):
                chosen.append(hook)
        outcome = HookOutcome()
        if not chosen:
            return outcome
        environment = {**self._environment(), "CLAUDE_PROJECT_DIR": str(self._project), "CLAUDECODE": "1"}
        environment[FORMAT_VARIABLE] = "json"
        if "tool_input" in given:
            environment["TOOL_INPUT"] = tool_input_variable(given["tool_input"])
        environment |= variables or {}
        content = json.dumps(given | {"hook_event_name": event}, ensure_ascii=False).encode(errors="replace")
        lock = threading.Lock()

        def run(hook: Hook, into: HookOutcome, stop: Cancel) -> None:
            ran = run_handler(hook, content, self._project, environment, stop)
            with lock:  # In order of finishing, so the last `updatedInput` wins.
                status, message = absorb(into, hook, ran)
            emit(HookFinished(event, hook.handler.status_message or hook.handler.label, status, message))

        def run_unawaited(hook: Hook) -> None:
            with suppress(Interrupted):
                run(hook, HookOutcome(), self._closing)

        self._background = [thread for thread in self._background if thread.is_alive()]
        for hook in (each for each in chosen if each.handler.in_background):
            self._background.append(threading.Thread(target=run_unawaited, args=(hook,), daemon=True))
            self._background[-1].start()
        for task in [
            ThreadTask(partial(run, each, outcome, cancel))
            for each in chosen
            if not each.handler.in_background
        ]:
            task.result(cancel, grace=0.3)
        return outcome

    def close(self) -> None:
        timer = threading.Timer(SECONDS_FOR_BACKGROUND_HOOKS, self._closing.set)
        timer.start()
        for thread in self._background:
            thread.join()
        timer.cancel()
