"""The Bash tool. Each command gets a fresh shell; the folder and exported variables carry over."""

import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec import Struct, field

from arreio.core.errors import EXIT_DECIDE, ToolError
from arreio.core.messages import JsonObject
from arreio.core.text import byte_size, well_formed
from arreio.core.tools import NO_OUTPUT, Tool, ToolContext, ToolOutput
from arreio.core.verdicts import FORMAT_VARIABLE
from arreio.safety.permissions.fetchers import runs_git
from arreio.safety.permissions.policy import wants_whole_network
from arreio.safety.sandbox.blocked import explain
from arreio.safety.sandbox.destinations import Destination
from arreio.safety.sandbox.launcher import Launch
from arreio.safety.sandbox.sandbox import Latitude, Sandbox
from arreio.storage.outputs import OutputStore
from arreio.storage.programs import find_program
from arreio.tools.background import BackgroundJobs
from arreio.tools.capture import MAX_SAVED_BYTES, Capture
from arreio.tools.handover import WRAPPER, Exports, handed_over
from arreio.tools.job import Ending, Job, Pause
from arreio.tools.spare_shell import SpareShell
from arreio.tools.typed import typed_tool
from arreio.tools.workspace import Workspace

DEFAULT_TIMEOUT_MS = 120_000
MAX_TIMEOUT_MS = 600_000
MAX_BACKGROUND_JOBS = 32
SECONDS_TO_SEE_A_JOB_START = 0.3
ROOM_FOR_NOTES = 500
MAX_REPORT_BYTES = 32_000_000

TOO_LARGE = (
    f"[Over {byte_size(MAX_REPORT_BYTES)}, so no verdict report in it was read. Run the tool on fewer files.]"
)

# Nobody is at the keyboard, so nothing may wait for an editor, a pager or a password.
UNATTENDED = {
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "EDITOR": "true",
    "VISUAL": "true",
    "PAGER": "cat",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
    FORMAT_VARIABLE: "json",
}


class BashArguments(Struct):
    """A command, and how to run it."""

    command: str
    timeout: int = DEFAULT_TIMEOUT_MS
    run_in_background: bool = False
    description: str = ""
    allow_network: bool = False
    outside_sandbox: bool = field(default=False, name="dangerouslyDisableSandbox")


class Printed(Struct, frozen=True):
    """All that a command printed, when that may hold a verdict report."""

    command: str
    output: str
    exit_code: int | None
    folder: Path
    """Where it started."""


ReadReports = Callable[[Printed, int], tuple[str, bool] | None]
"""Given a size limit: the text to show instead, and whether it stands for a usable report."""


class HostJudge(Protocol):
    """Decides which hosts one command may reach."""

    refusals: dict[str, str]

    def refusal(self, destination: Destination, url: str) -> str: ...


MakeJudge = Callable[[JsonObject, ToolContext, Callable[[], AbstractContextManager[None]]], HostJudge]
"""Given a call, and a way to hold its command still while the user thinks."""


class Shell:
    """One actor's commands."""

    def __init__(
        self,
        workspace: Workspace,
        sandbox: Sandbox,
        outputs: OutputStore,
        jobs: BackgroundJobs,
        spare: SpareShell,
        read_reports: ReadReports,
        make_judge: MakeJudge,
    ) -> None:
        self._read_reports = read_reports
        self._workspace = workspace
        self._sandbox = sandbox
        self._outputs = outputs
        self._jobs = jobs
        self._spare = spare
        self._make_judge = make_judge
        # What is exported in the sandbox stays there: a PATH could have the user run the model's program.
        self._exports = {"inside": Exports(), "outside": Exports()}

    @property
    def tool(self) -> Tool:
        description = "Run a command."
        unlisted = ("timeout", "description", "allow_network", "dangerouslyDisableSandbox")
        return typed_tool(
            "Bash", description, BashArguments, self._run, unlisted=unlisted, runs_commands=True
        )

    def _run(self, arguments: BashArguments, context: ToolContext) -> ToolOutput:
        self._check(arguments)
        folder, sandbox, command = self._workspace.folder, self._sandbox, arguments.command
        confined = sandbox.works() and not arguments.outside_sandbox
        given, pause = msgspec.to_builtins(arguments), Pause()
        judge = self._make_judge(given, context, pause.held) if confined else None
        has_network = wants_whole_network(given, sandbox.asks_for_hosts)
        exports = self._exports["outside"].script() + (self._exports["inside"].script() if confined else b"")
        named = f"{command}\n{os.fsdecode(exports)}"
        latitude = Latitude(named, has_network, judge.refusal, runs_git(command)) if judge else None
        with handed_over(sandbox.handover_folder(confined), exports, command) as handover:
            job = self._start(handover.path, latitude, context)
            pause.process = job.process
            seconds = min(arguments.timeout or DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS) / 1000
            try:
                wait = SECONDS_TO_SEE_A_JOB_START if arguments.run_in_background else seconds
                with sandbox.foreground():
                    ending = job.follow(wait, context.cancel, context.progress)
                    while ending == "timed_out" and (lost := pause.take_seconds()):
                        ending = job.follow(lost, context.cancel, context.progress)
                detached = arguments.run_in_background and ending == "timed_out"
                if ending != "exited" and not detached:
                    job.end()
                notes = []
                if ending == "exited" and not arguments.run_in_background:
                    notes.append(
                        self._move_to(
                            handover.take_report(self._exports["inside" if confined else "outside"])
                        )
                    )
                lives_on = detached or (ending == "exited" and job.is_running)
                told, has_report = None, False
                if job.capture.may_hold_report and job.capture.size > MAX_REPORT_BYTES:
                    notes.append(TOO_LARGE)
                elif job.capture.may_hold_report and not detached:
                    printed = Printed(arguments.command, job.capture.whole(), job.exit_code, folder)
                    told, has_report = self._read_reports(printed, _room(context)) or (None, False)
                output = told or job.capture.text(is_final=not lives_on)
                if lives_on:
                    notes.append(self._keep_in_background(command, job))
                else:
                    job.close()
            except BaseException:
                job.kill()
                job.close()
                raise
        awaits_decision = has_report and job.exit_code == EXIT_DECIDE
        failed = not detached and (ending != "exited" or not (job.exit_code == 0 or awaits_decision))
        if failed:
            notes.insert(0, _outcome(ending, job.exit_code, seconds, context.cancel.by))
        if judge and judge.refusals:
            notes += [f"[{each}]" for each in list(judge.refusals.values())[:3]]
        elif confined and failed and (shown := sandbox.show_missed(output)):
            notes.append(f"[The sandbox has its own /tmp, which now has {shown[0]} too. Run it again.]")
        elif confined:
            notes.append(explain(output, failed, has_network or sandbox.limits.network))
        return ToolOutput(
            "\n".join(filter(None, [output, *notes])) or NO_OUTPUT,
            is_error=failed,
            details={"exit_code": job.exit_code, "folder": well_formed(str(self._workspace.folder))},
        )

    def _check(self, arguments: BashArguments) -> None:
        if not arguments.command.strip() or "\0" in arguments.command:
            raise ToolError("command must be a shell command, with no NUL character.")
        if arguments.timeout < 0:
            raise ToolError("timeout is in milliseconds, and cannot be negative.")
        if arguments.run_in_background and len(self._jobs.running) >= MAX_BACKGROUND_JOBS:
            raise ToolError(f"{MAX_BACKGROUND_JOBS} background jobs are running. Stop one first.")
        if not self._workspace.folder.is_dir():
            gone, self._workspace.folder = self._workspace.folder, self._workspace.project
            raise ToolError(f"Not run: {gone} no longer exists. The folder is now {self._workspace.project}.")

    @cached_property
    def _bash(self) -> str | None:
        return find_program("bash", self._sandbox.limits.writable) or shutil.which("bash", path=os.defpath)

    def _start(self, handover: str, latitude: Latitude | None, context: ToolContext) -> Job:
        if not (bash := self._bash):
            raise ToolError("bash is not installed. Ask the user to install it.")
        folder, capture = self._workspace.folder, Capture(self._outputs, _room(context))
        if self._spare.can_be_used:
            return self._spare.run(bash, UNATTENDED, folder, handover, capture)
        command, environment = [bash, "-c", WRAPPER, "bash", handover], UNATTENDED | {"PWD": str(folder)}
        return Job(
            lambda output: self._sandbox.start(Launch(command, folder, environment, output), latitude),
            capture,
        )

    def _move_to(self, folder: Path | None) -> str:
        if folder and folder != self._workspace.folder:
            folder = self._sandbox.as_commands_see(folder)
        if not folder or not folder.is_absolute() or folder == self._workspace.folder or not folder.is_dir():
            return ""
        self._workspace.folder = folder
        return f"[The folder is now {folder}]"

    def _keep_in_background(self, command: str, job: Job) -> str:
        path = self._jobs.add(command, job).output
        self._sandbox.servers()
        stop = f" To stop it: kill -- -{job.process.pid}" if job.process.pid else ""
        return f"[Running in the background. Its output goes to {path}.{stop}]"


def _room(context: ToolContext) -> int:
    return max(context.output_limit - ROOM_FOR_NOTES, context.output_limit // 2)


def _outcome(ending: Ending, exit_code: int | None, seconds: float, stopped_by: str) -> str:
    match ending:
        case "exited":
            return f"Exit code {exit_code}"
        case "timed_out":
            return (
                f"[Timed out after {seconds:g} s and was stopped. "
                "Give timeout=MILLISECONDS, or use run_in_background.]"
            )
        case "interrupted":
            return f"[Interrupted by {stopped_by} and stopped.]"
        case "flooded":
            return f"[Stopped after {byte_size(MAX_SAVED_BYTES)} of output. Filter it, or send it to a file.]"
