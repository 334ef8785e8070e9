"""The commands that show or hand over what a conversation holds."""

import base64
import os
import subprocess
import time
from pathlib import Path

from msgspec import UNSET
from rich.text import Text

from arreio.conversations.log import read_log
from arreio.conversations.records import Asked
from arreio.core.errors import ArreioError
from arreio.core.messages import AssistantMessage, ToolResult, Usage, UserMessage
from arreio.core.money import dollars
from arreio.core.text import counted, shorten
from arreio.display.trace import describe_call
from arreio.display.transcript import as_markdown, transcript
from arreio.storage.files import write_atomically
from arreio.storage.programs import find_program
from arreio.terminal.controls import Terminal
from arreio.terminal.render import Gutter, markdown, plain
from arreio.terminal.view import call_line

RECAPPED_MESSAGES = 200
_CLIPBOARDS = {"pbcopy": [], "wl-copy": [], "xclip": ["-selection", "clipboard"], "xsel": ["-ib"]}


def recap(terminal: Terminal) -> None:
    overview = terminal.session.inspector.overview()
    if not overview.turns:
        return
    terminal.note(f"Resumed {terminal.session.id}: {shorten(overview.requests[-1], 200)}")
    messages = transcript(overview.log)
    if earlier := len(messages[:-RECAPPED_MESSAGES]):
        terminal.note(f"{counted(earlier, 'earlier message')} not shown. /export writes them all.")
    failed = {each.call_id for each in messages if isinstance(each, ToolResult) and each.is_error}
    for message in messages[-RECAPPED_MESSAGES:]:
        if isinstance(message, UserMessage):
            terminal.show(Text(), Gutter([plain(message.text[:2000], "bold")], "> ", hangs=True))
        elif isinstance(message, AssistantMessage):
            calls = [
                call_line(each.name, describe_call(each.name, each.arguments), each.id in failed)
                for each in message.calls
            ]
            terminal.show(*([markdown(message.text)] if message.text.strip() else []), *calls)


def export(terminal: Terminal, name: str) -> None:
    session = terminal.session
    overview = session.inspector.overview()
    if not overview.turns:
        raise ArreioError("There is nothing to export yet.")
    default = f"arreio-{session.id}-{time.strftime('%H%M%S')}.md"
    path = session.project.folder / os.path.expanduser(name.strip("'\"") or default)
    path = path / default if path.is_dir() else path
    if (
        path.exists()
        and (terminal.screen.ask(f"{path} exists. Replace it? [y]es or [n]o") or "n")[0] not in "yY"
    ):
        return
    write_atomically(path, as_markdown(session.id, transcript(overview.log)).encode(), new_mode=0o600)
    terminal.note(f"Wrote {path}. It holds the tools' results too, so read it before you share it.")


def copy(terminal: Terminal, _: str) -> None:
    overview = terminal.session.inspector.overview()
    if not (answer := overview.last_answer.encode()):
        raise ArreioError("There is no answer to copy yet.")
    for name, flags in _CLIPBOARDS.items():
        program, quiet = find_program(name, overview.writable), subprocess.DEVNULL
        if (
            program
            and not subprocess.run([program, *flags], input=answer, stdout=quiet, stderr=quiet).returncode
        ):
            terminal.note("Copied the last answer.")
            return
    terminal.screen.write(f"\x1b]52;c;{base64.b64encode(answer).decode()}\a")
    terminal.note("Asked the terminal to copy the last answer. If it cannot, use /export.")


def cost(terminal: Terminal, _: str) -> None:
    terminal.show(plain(_spending(terminal.session.inspector.overview().log)))


def _spending(log: Path) -> str:
    """With subagents, and with turns that were undone, since those were paid for too."""
    paths = [
        each for each in (log, *log.with_suffix("").glob("*.jsonl")) if each.is_file() and each.stat().st_size
    ]
    records = (line.record for path in paths for line in read_log(path)[1])
    replies = (each.reply if isinstance(each, Asked) else each for each in records)
    usage = sum((each.usage for each in replies if isinstance(each, AssistantMessage)), Usage())
    money = "no price is known" if usage.cost_usd is UNSET else dollars(usage.cost_usd)
    return (
        f"{usage.input_tokens} tokens in ({usage.cached_tokens} cached), {usage.output_tokens} out; {money}"
    )


def status(terminal: Terminal, _: str) -> None:
    session, overview = terminal.session, terminal.session.inspector.overview()
    model = overview.model
    rows = {
        "Conversation": f"{session.id}, {counted(overview.turns, 'turn')}",
        "Folder": str(session.project.folder),
        "Model": f"{model.name} ({model.provider}, {model.window} tokens)" if model else "not connected",
        "Mode": f"{overview.mode}, {terminal.screen.status.sandbox}",
        "Spent": _spending(overview.log),
        "Jobs": f"{len(session.jobs.running)} running",
        "Servers": ", ".join(session.inspector.servers()) or "none",
    }
    terminal.show(plain("\n".join(f"{name:<14}{value}" for name, value in rows.items())))


def tasks(terminal: Terminal, arguments: str) -> None:
    jobs = terminal.session.jobs
    if arguments:
        if arguments.split()[0].lower() not in ("stop", "kill"):
            raise ArreioError("Use /tasks to list the jobs, or /tasks stop NUMBER.")
        jobs.stop(arguments.split()[-1])
    lines = [
        f"{each.number}. {shorten(each.command, 70)}: "
        f"{each.outcome or f'running for {time.monotonic() - each.started:.0f} s'}\n   {each.output}"
        for each in jobs.all
    ]
    lines += [f"Server: {address}" for address in terminal.session.inspector.servers()]
    terminal.show(plain("\n".join(lines) or "No background jobs."))
