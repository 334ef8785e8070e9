"""Firing an event: the matching hooks run side by side, and their answers become one outcome."""

import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from arreio.core.cancel import Cancel, ThreadTask
from arreio.core.errors import Interrupted
from arreio.core.events import Emit, HookFinished
from arreio.core.messages import JsonObject
from arreio.core.verdicts import FORMAT_VARIABLE
from arreio.hooks.config import MATCHED_FIELD, Hook
from arreio.hooks.handlers import HandlerRun, run_handler, tool_input_variable
from arreio.hooks.outcome import HookOutcome, absorb

SECONDS_FOR_BACKGROUND_HOOKS = 1.5


class Occasion(Struct, frozen=True):
    """What the actor that fires an event brings to it."""

    emit: Emit
    cancel: Cancel
    more_hooks: Sequence[Hook]
    """From the front matter of its role and its skills."""
    satisfies: Callable[[str], bool]
    """Whether the call at hand matches a handler's `if` rule."""
    run_inside: Callable[[Hook, JsonObject, Cancel], HandlerRun]
    """For a handler that asks the model, or calls an MCP tool."""
    variables: Mapping[str, str]


class HookRunner:
    """Holds the configured hooks, and runs those that match each event."""

    def __init__(
        self, hooks: Sequence[Hook], project: Path, environment: Callable[[], Mapping[str, str]]
    ) -> None:
        self.hooks = hooks
        self._project = project
        self._environment = environment
        self._closing = Cancel()
        self._background: list[threading.Thread] = []
        self._used_up: list[Hook] = []

    def fire(self, event: str, given: JsonObject, occasion: Occasion) -> HookOutcome:
        emit, cancel = occasion.emit, occasion.cancel
        chosen: list[Hook] = []
        for hook in (*self.hooks, *occasion.more_hooks):
            is_wanted = hook.event == event and hook.matches(str(given.get(MATCHED_FIELD[event] or "", "")))
            # Two plugins may have the same command, each for its own script.
            is_repeat = any(
                (hook.handler, hook.variables) == (each.handler, each.variables) for each in chosen
            )
            condition = hook.handler.condition
            if (
                is_wanted
                and not is_repeat
                and hook not in self._used_up
                and (not condition or occasion.satisfies(condition))
            ):
                chosen.append(hook)
        outcome = HookOutcome()
        if not chosen:
            return outcome
        environment = {**self._environment(), "CLAUDE_PROJECT_DIR": str(self._project), "CLAUDECODE": "1"}
        environment[FORMAT_VARIABLE] = "json"
        if "tool_input" in given:
            environment["TOOL_INPUT"] = tool_input_variable(given["tool_input"])
        environment |= occasion.variables
        content = json.dumps(given | {"hook_event_name": event}, ensure_ascii=False).encode(errors="replace")
        lock = threading.Lock()

        def run(hook: Hook, into: HookOutcome, stop: Cancel) -> None:
            if hook.handler.type in ("command", "http"):
                folder = self._folder_for(hook, given.get("cwd"))
                ran = run_handler(hook, content, folder, environment | hook.variables, stop)
            else:
                ran = occasion.run_inside(hook, given | {"hook_event_name": event}, stop)
            if hook.handler.once and ran.exit_code == 0:
                self._used_up.append(hook)
            with lock:  # In order of finishing, so the last `updatedInput` wins.
                status, message = absorb(into, hook, ran)
            emit(HookFinished(event, hook.handler.status_message or hook.handler.label, status, message))

        def run_unawaited(hook: Hook) -> None:
            with suppress(Interrupted):
                run(hook, HookOutcome(), self._closing)

        self._background = [thread for thread in self._background if thread.is_alive()]
        for hook in (each for each in chosen if not each.handler.is_awaited):
            self._background.append(threading.Thread(target=run_unawaited, args=(hook,), daemon=True))
            self._background[-1].start()
        for task in [
            ThreadTask(partial(run, each, outcome, cancel)) for each in chosen if each.handler.is_awaited
        ]:
            task.result(cancel, grace=0.3)
        return outcome

    def _folder_for(self, hook: Hook, current: str | None) -> Path:
        """The shell's. But a script that is named from the project's root must not be swapped by a `cd`."""
        if not current or current == str(self._project) or not os.path.isdir(current):
            return self._project
        relative = (each for each in hook.words(self._project) if not os.path.isabs(each))
        names_a_file = any(os.path.isfile(self._project / each) for each in relative)
        return self._project if names_a_file else Path(current)

    def close(self) -> None:
        timer = threading.Timer(SECONDS_FOR_BACKGROUND_HOOKS, self._closing.set)
        timer.start()
        for thread in self._background:
            thread.join()
        timer.cancel()
