"""The slash commands."""

import re
from collections.abc import Callable

from msgspec import Struct
from rich.text import Text

from arreio.config.trust import decisions_path
from arreio.context.markdown import read_text
from arreio.conversations.index import summaries
from arreio.core.errors import ArreioError
from arreio.core.model import PERMISSION_MODES
from arreio.core.text import shorten
from arreio.display.conversations import describe_conversation
from arreio.display.reports import describe_context, describe_findings
from arreio.display.safe import printable
from arreio.snapshots.store import snapshot_store
from arreio.snapshots.undo import changes_since_start
from arreio.terminal import records, rewinding
from arreio.terminal.controls import Terminal
from arreio.terminal.render import Gutter, diff_lines, plain

MAX_DIFF_LINES = 2000
MAX_CHOICES = 50

INIT_PROMPT = (
    "Look through this project, then write a short AGENTS.md for a new contributor: what it is, the commands "
    "to build and test it, and its layout. If AGENTS.md or CLAUDE.md exists, improve that one instead."
)
KEYS = {
    "Enter": "send; during a run, steer its next step",
    "Ctrl-J": "new line (also Alt-Enter, or \\ then Enter)",
    "Esc": "stop the model or the command (also Ctrl-C)",
    "↑, Ctrl-R": "history, and its search",
    "Ctrl-G": "edit the input in $EDITOR",
    "Ctrl-O": "show the last result whole; again, the one before",
    "Ctrl-T": "fold or unfold thinking",
    "Shift-Tab": "change mode",
    "@file": "attach a file",
    "!command": "run it yourself, outside the sandbox",
}


class SlashCommand(Struct, frozen=True):
    """A line for /help, and what to do with the text after the name."""

    purpose: str
    run: Callable[[Terminal, str], object]


def _help(terminal: Terminal, _: str) -> None:
    for table in (terminal.screen.completions.commands, KEYS):
        rows = [
            Text.assemble(plain(f"{name:<13} ", "cyan"), plain(shorten(text, 90)))
            for name, text in table.items()
        ]
        terminal.show(*rows, *([] if table is KEYS else [Text()]))


def _model(terminal: Terminal, name: str) -> None:
    session = terminal.session
    if not name:
        info = session.get_ready(terminal.emit, terminal.cancel)
        terminal.note(f"{info.name} ({info.provider}, {info.window} tokens)")
        choices = [printable(each) for each in info.alternatives[:MAX_CHOICES]]
        name = terminal.screen.ask("Change to which model? Pick or type one; Esc keeps this", choices) or ""
    if name:
        terminal.screen.status.doing("loading")
        info = session.change_model(name, terminal.emit, terminal.cancel)
        terminal.note(f"Now using {info.name}.")


def _context(terminal: Terminal, _: str) -> None:
    terminal.session.get_ready(terminal.emit, terminal.cancel)
    report = terminal.session.inspector.context_report(terminal.emit, terminal.cancel)
    terminal.show(plain(describe_context(report)))


def _compact(terminal: Terminal, focus: str) -> None:
    terminal.screen.status.doing("summarising")
    if not terminal.session.compact(focus, terminal.emit, terminal.cancel):
        terminal.note("Nothing was summarised.")


def _clear(terminal: Terminal, _: str) -> None:
    if not terminal.may_end_jobs():
        return
    terminal.switch("clear", False)
    terminal.note("New conversation. /resume brings the last one back.")
    terminal.prepare()


def _resume(terminal: Terminal, chosen: str) -> None:
    if not chosen:
        others = [
            each
            for each in summaries(terminal.session.project.folder, limit=MAX_CHOICES)
            if each.id != terminal.session.id
        ]
        if not others:
            raise ArreioError("This folder has no other conversation.")
        choices = [printable(describe_conversation(each)) for each in others]
        chosen = terminal.screen.ask("Resume which? Type to filter, ↓ to pick", choices) or ""
        chosen = next((each for each in choices if chosen and chosen.lower() in each.lower()), chosen)
    if chosen and terminal.may_end_jobs():
        terminal.switch("resume", chosen.split()[0])
        records.recap(terminal)
        terminal.prepare()


def _diff(terminal: Terminal, _: str) -> None:
    store = snapshot_store(terminal.session.project.folder)
    if not (diff := changes_since_start(store, terminal.session.id)):
        terminal.note("No file has changed in this conversation.")
        return
    # A file's first line is needed only where no other names it, as for an empty file or a new mode.
    lines = re.sub(r"(?m)^diff --git .*\n(?=(?:(?!diff )[a-z].*\n)*--- )", "", diff).rstrip("\n").split("\n")
    shown = [line[:1000] for line in lines[:MAX_DIFF_LINES] if not line.startswith("index ")]
    more = [f"… {len(lines) - MAX_DIFF_LINES} more lines"] if len(lines) > MAX_DIFF_LINES else []
    terminal.show(Gutter(diff_lines("\n".join([*shown, *more])), "  "))


def _memory(terminal: Terminal, _: str) -> None:
    overview = terminal.session.inspector.overview()
    terminal.show(plain(f"Instructions: {', '.join(overview.instructions) or 'none. /init writes some'}"))
    if not overview.memory:
        terminal.show(plain("Memory is off (autoMemoryEnabled)."))
        return
    ours, theirs = overview.memory
    for folder in (ours, theirs) if theirs.is_dir() else (ours,):
        index = folder / "MEMORY.md"
        terminal.show(
            plain(f"Notes: {index}"),
            Gutter([plain(read_text(index).strip() if index.is_file() else "none yet")]),
        )


def _mcp(terminal: Terminal, _: str) -> None:
    findings = terminal.session.inspector.examine_servers(terminal.cancel)
    terminal.show(plain(describe_findings(findings) or "No servers. Add one with: arreio mcp add"))


def _hooks(terminal: Terminal, _: str) -> None:
    lines = [
        f"⚡ {each.event} {each.matcher or '*'}: {each.handler.label} ({each.source})"
        for each in terminal.session.project.hooks
    ]
    terminal.show(plain("\n".join(lines) or "No hooks are active."))


def _permissions(terminal: Terminal, wanted: str) -> None:
    session, project = terminal.session, terminal.session.project
    if wanted:
        mode = PERMISSION_MODES.get(wanted.lower())
        if mode is None or (mode == "bypassPermissions" and project.settings.default_mode != mode):
            raise ArreioError(
                "Choose auto, default, acceptEdits, plan or dontAsk. Bypassing needs its flag at the start."
            )
        session.mode = mode
        terminal.working_mode = terminal.working_mode if mode == "plan" else mode
    overview = session.inspector.overview()
    lines = [f"Mode: {session.mode}", f"Writable: {', '.join(map(str, overview.writable))}"]
    lines += [*dict.fromkeys(f"{rule.effect:<6}{rule.written}" for rule in overview.rules)]
    lines += [f"Not trusted: {name}" for name in project.trust.withheld]
    if decisions_path(project.folder).exists():
        lines.append(f"Saved answers: {decisions_path(project.folder)}")
    terminal.show(plain("\n".join(lines)))


def _plan(terminal: Terminal, request: str) -> None:
    terminal.session.mode = "plan"
    if request:
        terminal.run(request)


COMMANDS = {
    "/help": SlashCommand("list commands and keys", _help),
    "/model": SlashCommand("show or change the model", _model),
    "/context": SlashCommand("show what fills the window", _context),
    "/compact": SlashCommand("summarise the history, with an optional focus", _compact),
    "/clear": SlashCommand("start a new conversation", _clear),
    "/resume": SlashCommand("pick an earlier conversation", _resume),
    "/undo": SlashCommand("take back the last turn, or the last N: files and conversation", rewinding.undo),
    "/rewind": SlashCommand("go back to any turn, in the files, the conversation or both", rewinding.rewind),
    "/redo": SlashCommand("bring back what was undone", rewinding.redo),
    "/export": SlashCommand("write the conversation to a Markdown file", records.export),
    "/copy": SlashCommand("copy the last answer", records.copy),
    "/cost": SlashCommand("show the tokens and money spent", records.cost),
    "/status": SlashCommand("show the conversation, model, mode, jobs and servers", records.status),
    "/tasks": SlashCommand("list background jobs, or stop one: /tasks stop N", records.tasks),
    "/diff": SlashCommand("show what has changed in this conversation", _diff),
    "/plan": SlashCommand("explore read-only, then ask to go ahead", _plan),
    "/memory": SlashCommand("show instructions and notes", _memory),
    "/mcp": SlashCommand("show MCP servers", _mcp),
    "/hooks": SlashCommand("show hooks", _hooks),
    "/permissions": SlashCommand("show the rules, or set the mode", _permissions),
    "/init": SlashCommand(
        "write an AGENTS.md for this project", lambda terminal, _: terminal.run(INIT_PROMPT)
    ),
    "/exit": SlashCommand("leave", lambda terminal, _: terminal.ask_to_leave()),
}
