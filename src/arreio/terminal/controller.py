"""The terminal's side of a conversation: it takes each line, runs it, and answers the agent's questions."""

import time
from collections.abc import Callable, Sequence

from rich.console import RenderableType
from rich.text import Text

from arreio.api import Prompt, Session
from arreio.core import events
from arreio.core.cancel import Cancel
from arreio.core.errors import EXIT_OK, ArreioError, Interrupted, ToolError
from arreio.core.model import PermissionMode
from arreio.core.stopping import Stopped
from arreio.core.text import counted, well_formed
from arreio.display.approval import approval_lines, describe_offer, question_lines, visible, ways_to_answer
from arreio.terminal.answers import TRUST_HEADING, answer_approval, answer_question, open_with_trust
from arreio.terminal.commands import COMMANDS
from arreio.terminal.own_status import OwnStatus
from arreio.terminal.records import recap
from arreio.terminal.render import Gutter, diff_lines, plain, remark, to_ansi
from arreio.terminal.reviewing import ask_about_entries
from arreio.terminal.screen import Screen
from arreio.terminal.view import View

SECONDS_TO_KEEP_FILE_LIST = 5
LINES_IN_SIGHT = 10


class Controller:
    """Runs each line of the user's: a prompt, a slash command or a shell command."""

    def __init__(self, screen: Screen, make_session: Callable[..., Session]) -> None:
        self.screen = screen
        self.view = View(screen.status, self.show)
        self.cancel = Cancel()
        self._make_session = make_session
        self._is_running = False
        self._is_leaving = False
        self._files: tuple[float, list[str]] = (0, [])
        self._own_status = OwnStatus(self._show_own_status)
        self.session = self._open()
        self.working_mode: PermissionMode = "default" if self.session.mode == "plan" else self.session.mode
        screen.live, screen.steer, screen.completions.files = self.view.live, self._steer, self._list_files
        screen.actions |= {"interrupt": self._interrupt, "leave": self.leave, "mode": self._next_mode}
        screen.actions["thinking"] = self.view.toggle_thinking
        screen.actions |= {"expand": self.view.expand, "end of input": self._end_of_input}

    def serve(self) -> None:
        try:
            recap(self)
            self._guarded(self.prepare)
            while not self._is_leaving and (line := self.screen.lines.get()) is not None:
                self._guarded(lambda: self._take(well_formed(line)))
        finally:
            self._own_status.close()
            for event in self.session.end("prompt_input_exit"):
                self.view.take(event)
            self.session.close()
        if self.session.inspector.overview().turns:
            self.note(f"To go on: arreio -r {self.session.id}")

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
        self._list_commands()
        self.screen.status.doing("loading")
        session.get_ready(self.emit, self.cancel)
        session.inspector.try_sandbox(self.emit)
        self.refresh_status()
        if self.screen.lines.empty():
            self.screen.status.doing("warming the cache")
            session.warm_up(self.cancel)

    def switch(self, reason: str, resume: str | bool) -> None:
        """Go over to another conversation, keeping the model and the mode."""
        old = self.session
        new = self._open(resume=resume, start_source=reason, trust=False)
        new.take_over_from(old)
        for event in old.end(reason):
            self.emit(event)
        self.session.close()
        self.session = new

    def run(self, prompt: str) -> None:
        result, has_asked = self._stream(prompt), False
        while not self._is_leaving:
            has_answered = result.status in ("done", "needs_review")
            if left := self.session.take_steering():  # Typed too late for the last step.
                if not has_answered:
                    self.screen.offer("\n".join(left))
                    return
                result = self._stream("\n".join(left))
            elif has_answered and self.session.mode == "plan":
                answer = self.screen.ask("Go ahead with this plan? [y]es, [n]o, or say what to change")
                if answer is None or answer.lower() in ("n", "no"):
                    return
                if answer.lower() in ("y", "yes"):
                    self.session.mode, answer = self.working_mode, "Go ahead with the plan."
                self._echo(answer)
                result = self._stream(answer)
            elif result.status == "needs_review" and (
                choices := ask_about_entries(self.session, self._show_entry, self.screen.ask, has_asked)
            ):
                result, has_asked = self._stream(choices), True
            else:
                return

    def may_end_jobs(self) -> bool:
        if not (running := self.session.jobs.running):
            return True
        self.show(Gutter(plain(each.title) for each in running))
        answer = self.screen.ask(
            f"This stops {counted(len(running), 'running job')}. Go ahead? [y]es or [n]o"
        )
        return (answer or "").lower() in ("y", "yes")

    def ask_to_leave(self) -> None:
        if self.may_end_jobs():
            self.leave()

    def leave(self) -> None:
        self._is_leaving = True
        self._interrupt()
        self.screen.close(EXIT_OK)

    def refresh_status(self) -> None:
        status, overview = self.screen.status, self.session.inspector.overview()
        status.model = overview.model.name if overview.model else "no model"
        status.window_share, status.mode = overview.window_share, overview.mode
        if self.session.project.settings.sandbox == "off" or overview.sandbox_problem:
            status.sandbox = "NO SANDBOX"
        else:
            status.sandbox = "sandbox+net" if overview.has_network else "sandbox"
        self._own_status.refresh(self.session, status.spent)
        self._list_commands()  # A server's prompts are known only once it has started.
        self.screen.redraw()

    def _list_commands(self) -> None:
        own = {name: each.purpose for name, each in COMMANDS.items()}
        self.screen.completions.commands = own | self.session.inspector.commands()

    def _show_own_status(self, text: str) -> None:
        self.screen.status.users_own = text
        self.screen.redraw()

    def _open(self, **options: object) -> Session:
        session = open_with_trust(lambda: self._make_session(**options), self._ask_for_trust)
        session.listen(self.emit)
        return session

    def _end_of_input(self) -> None:
        if self.session.jobs.running and not self._is_running:
            self.screen.lines.put("/exit")
        else:
            self.screen.close(EXIT_OK)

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
        except (ArreioError, Stopped, ToolError, OSError) as error:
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
        self.screen.status.doing(
            "reading the prompt" if self.session.inspector.overview().model else "loading"
        )
        self._is_running = True
        try:
            for event in self.session.stream(Prompt(prompt, typed=prompt)):
                self.emit(event)
                if isinstance(event, events.ApprovalRequested):
                    self._approve(event)
                elif isinstance(event, events.QuestionAsked):
                    self._put_question(event)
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
            self.show(plain(visible(f"  {describe_offer(request.always)}"), "dim"))
        # Its beginning may have scrolled out of sight.
        is_long = len(lines) > LINES_IN_SIGHT or sum(map(len, lines)) > 500
        size = f"it ({counted(len(lines), 'line')} above)" if is_long else "it"
        answer = self.screen.ask(f"Allow {size}? {ways_to_answer(request)}")
        if answer is None:
            self.session.interrupt()
        else:
            answer_approval(self.session, request, answer)

    def _put_question(self, question: events.QuestionAsked) -> None:
        heading, *choices = question_lines(question)
        self.show(plain(heading, "bold yellow"), Gutter(map(plain, choices)))
        if (
            typed := self.screen.ask("Type a number, or your own answer" if choices else "Your answer")
        ) is None:
            self.session.interrupt()
        else:
            answer_question(self.session, question, typed)

    def _show_entry(self, heading: str, lines: list[str]) -> None:
        self.show(plain(heading, "bold yellow"), Gutter(map(plain, lines)))

    def _steer(self, text: str) -> bool:
        if not self._is_running or text.startswith(("/", "!")):
            return False
        self.session.steer(text)
        self._echo(text, "  (for the next step)")
        return True

    def _interrupt(self) -> None:
        self.cancel.set()
        self.session.interrupt()

    def _next_mode(self) -> None:
        session = self.session
        modes = list(dict.fromkeys([self.working_mode, "default", "plan"]))
        session.mode = modes[(modes.index(session.mode) + 1) % len(modes) if session.mode in modes else 0]
        self.refresh_status()

    def _list_files(self) -> list[str]:
        if time.monotonic() - self._files[0] > SECONDS_TO_KEEP_FILE_LIST:
            names = self.session.inspector.files()
            self._files = time.monotonic(), names
        return self._files[1]
