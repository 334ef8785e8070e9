"""The terminal's side of a conversation: it takes each line, runs it, and answers the agent's questions."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from rich.console import RenderableType
from rich.text import Text

from arreio.agent.session import Session
from arreio.api.agent import Agent, session_of
from arreio.core import events
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_OK, ArreioError, Interrupted, ToolError
from arreio.core.model import PermissionMode
from arreio.core.text import counted, well_formed
from arreio.display.approval import approval_lines, visible
from arreio.loop.run import Halted
from arreio.terminal.answers import TRUST_HEADING, answer_approval, open_with_trust
from arreio.terminal.commands import COMMANDS, recap
from arreio.terminal.render import Gutter, diff_lines, plain, remark, to_ansi
from arreio.terminal.reviewing import ask_about_entries
from arreio.terminal.screen import Screen
from arreio.terminal.view import View
from arreio.tools.listing import files_under

SECONDS_TO_KEEP_FILE_LIST = 5


class Controller:
    def __init__(self, screen: Screen, make_agent: Callable[..., Agent]) -> None:
        self.screen = screen
        self.view = View(screen.status, self.show)
        self.cancel = Cancel()
        self._make_agent = make_agent
        self._is_running = False
        self._is_leaving = False
        self._files: tuple[float, list[str]] = (0, [])
        self.agent = self._open()
        mode = self.session.services.safety.mode
        self.working_mode: PermissionMode = (
            self.session.services.settings.default_mode if mode != "plan" else "default"
        )
        screen.live, screen.steer, screen.completions.files = self.view.live, self._steer, self._list_files
        screen.actions |= {"interrupt": self._interrupt, "leave": self.leave, "mode": self._next_mode}
        screen.actions["thinking"] = self.view.toggle_thinking

    @property
    def session(self) -> Session:
        return session_of(self.agent)

    def serve(self) -> None:
        try:
            recap(self)
            self._guarded(self.prepare)
            while not self._is_leaving and (line := self.screen.lines.get()) is not None:
                self._guarded(lambda: self._take(well_formed(line)))
        finally:
            for event in self.session.end("prompt_input_exit"):
                self.view.take(event)
            self.agent.close()
        if self.session.conversation.messages:
            self.note(f"To go on: arreio -r {self.agent.session_id}")

    def show(self, *renderables: RenderableType) -> None:
        self.screen.write(to_ansi(renderables, self.screen.width))

    def note(self, text: str) -> None:
        self.show(remark(text))

    def emit(self, event: events.Event) -> None:
        self.view.take(event)
        self.screen.redraw()

    def prepare(self) -> None:
        """Connect, and have the server read the fixed prefix while the user types."""
        session = self.session
        skills = [each for each in session.services.skills.values() if each.is_for_user]
        self.screen.completions.commands = {name: each.purpose for name, each in COMMANDS.items()} | {
            f"/{each.name}": each.description for each in skills
        }
        self.screen.status.doing("loading")
        session.get_ready(self.emit, self.cancel)
        session.services.safety.check_sandbox(self.emit)
        self.refresh_status()
        if self.screen.lines.empty():
            self.screen.status.doing("warming the cache")
            session.warm_up(self.cancel)

    def switch(self, reason: str, resume: str | bool) -> None:
        """Go over to another conversation, keeping the model and the mode."""
        old = self.session
        new = self._open(
            resume=resume, trust=False, **({"model": old.main.model_name} if old.main.model_name else {})
        )
        session_of(new).services.safety.mode = old.services.safety.mode
        session_of(new).start_source = reason
        for event in old.end(reason):
            self.emit(event)
        self.agent.close()
        self.agent = new

    def run(self, prompt: str) -> None:
        result, has_asked = self._stream(prompt), False
        while not self._is_leaving:
            has_answered = result.status in ("done", "needs_review")
            if left := self.session.main.take_steering():  # Typed too late for the last step.
                if not has_answered:
                    self.screen.offer("\n".join(left))
                    return
                result = self._stream("\n".join(left))
            elif has_answered and self.session.services.safety.mode == "plan":
                answer = self.screen.ask("Go ahead with this plan? [y]es, [n]o, or say what to change")
                if answer is None or answer.lower() in ("n", "no"):
                    return
                if answer.lower() in ("y", "yes"):
                    self.session.services.safety.mode, answer = self.working_mode, "Go ahead with the plan."
                self._echo(answer)
                result = self._stream(answer)
            elif result.status == "needs_review" and (
                choices := ask_about_entries(self.session, self._show_entry, self.screen.ask, has_asked)
            ):
                result, has_asked = self._stream(choices), True
            else:
                return

    def leave(self) -> None:
        self._is_leaving = True
        self._interrupt()
        self.screen.close(EXIT_OK)

    def refresh_status(self) -> None:
        status, main, safety = self.screen.status, self.session.main, self.session.services.safety
        status.model = main.info.name if main.model else "no model"
        status.window_share = main.compactor.tokens() / main.info.window if main.model else None
        status.mode = safety.mode_for(None)
        is_confined = safety.sandbox.kind != "off" and not safety.sandbox.problem
        status.sandbox = f"sandbox{'+net' * safety.boundaries.network}" if is_confined else "NO SANDBOX"
        self.screen.redraw()

    def _open(self, **options: object) -> Agent:
        agent = open_with_trust(lambda: self._make_agent(**options), self._ask_for_trust)
        session_of(agent).attaches_mentions = True
        return agent

    def _ask_for_trust(self, lines: list[str]) -> str | None:
        self.show(plain(TRUST_HEADING, "bold"), Gutter(map(plain, lines)))
        return self.screen.ask("Trust them? [y]es or [n]o")

    def _guarded(self, action: Callable[[], None]) -> None:
        self.cancel = Cancel()
        try:
            if not self._is_leaving:
                action()
        except Interrupted:
            self.show(remark("Interrupted.", "yellow"))
        except (ArreioError, Halted, ToolError, OSError) as error:
            self.show(remark(str(error), "red"))
        self.screen.status.activity = ""
        self.refresh_status()

    def _echo(self, line: str, aside: str = "") -> None:
        self.show(Text(), Gutter([Text.assemble(plain(line, "bold"), (aside, "dim"))], "> ", hangs=True))

    def _take(self, line: str) -> None:
        self._echo(line)
        name, _, arguments = line.partition(" ")
        self.screen.status.doing("working")
        if line.startswith("!"):
            self.session.run_users_command(line[1:], self.emit, self.cancel)
        elif command := COMMANDS.get(name.lower()):
            command.run(self, arguments.strip())
        else:
            self.run(line)

    def _stream(self, prompt: str) -> events.Result:
        self.screen.status.doing("reading the prompt" if self.session.main.model else "loading")
        self._is_running = True
        try:
            for event in self.agent.stream(prompt):
                self.emit(event)
                if isinstance(event, events.ApprovalRequested):
                    self._approve(event)
                elif isinstance(event, events.StepStarted | events.ReplyFinished):
                    self.refresh_status()
        finally:
            self._is_running = False
        assert isinstance(event, events.Result)
        return event

    def _approve(self, request: events.ApprovalRequested) -> None:
        lines = approval_lines(request)
        styled: Sequence[Text] = (
            diff_lines("\n".join(lines)) if request.diff else [plain(line) for line in lines]
        )
        self.show(
            plain(visible(f"? {request.name} needs approval: {request.reason}"), "bold yellow"),
            Gutter(styled),
        )
        if request.always:
            self.show(plain(visible(f"  Always would allow {', '.join(request.always)}"), "dim"))
        # Its beginning may have scrolled out of sight.
        size = f"all {counted(len(lines), 'line')} above" if len(lines) > 1 or len(lines[0]) > 500 else "it"
        answer = self.screen.ask(
            f"Allow {size}? [y]es, {'[a]lways, ' * bool(request.always)}[n]o, or say what to do"
        )
        if answer is None:
            self.agent.interrupt()
        else:
            answer_approval(self.agent, request, answer)

    def _show_entry(self, heading: str, lines: list[str]) -> None:
        self.show(plain(heading, "bold yellow"), Gutter(map(plain, lines)))

    def _steer(self, text: str) -> bool:
        if not self._is_running or text.startswith(("/", "!")):
            return False
        self.agent.steer(text)
        self._echo(text, "  (for the next step)")
        return True

    def _interrupt(self) -> None:
        self.cancel.set()
        self.agent.interrupt()

    def _next_mode(self) -> None:
        safety = self.session.services.safety
        modes = list(dict.fromkeys([self.working_mode, "default", "plan"]))
        safety.mode = modes[(modes.index(safety.mode) + 1) % len(modes) if safety.mode in modes else 0]
        self.refresh_status()

    def _list_files(self) -> list[str]:
        if time.monotonic() - self._files[0] > SECONDS_TO_KEEP_FILE_LIST:
            workspace, names = self.session.main.workspace, []
            with suppress(ToolError):
                names = files_under(workspace, workspace.folder, Cancel())
            self._files = time.monotonic(), names
        return self._files[1]
