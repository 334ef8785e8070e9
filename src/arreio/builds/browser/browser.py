"""The `Browser` tool: a few of @playwright/mcp's tools behind one small schema."""

import os
import re
import threading
from pathlib import Path
from typing import Literal
from urllib.parse import urljoin

from msgspec import Struct

from arreio.builds.browser.checks import variables
from arreio.builds.browser.evidence import move_screenshots
from arreio.builds.browser.installation import Installation
from arreio.builds.browser.replies import Reply, console_text, last_error, page_text, read_reply
from arreio.builds.browser.server import BrowserServer
from arreio.core.errors import ToolError
from arreio.core.messages import JsonObject
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.safety.sandbox.sandbox import Sandbox
from arreio.tools.typed import typed_tool

MAX_PAGE_CHARACTERS = 4000
ROOM_FOR_NOTES = 900
DESCRIPTION = (
    "Try the app in a browser. navigate: url, such as /. click, hover: ref from the page, such as e3. "
    "type, select: ref and text. press: text is a key, such as Enter. accept, dismiss: answer a dialog."
)

_ONLY_LOOK = ("snapshot", "screenshot", "console")


class BrowserArguments(Struct):
    """One step on the page. The action decides which of the other fields count."""

    action: Literal[
        "navigate",
        "snapshot",
        "click",
        "hover",
        "type",
        "select",
        "press",
        "accept",
        "dismiss",
        "screenshot",
        "console",
    ]
    url: str = ""
    ref: str = ""
    text: str | None = None


class Browser:
    """Lets the model use the app that it is building. Chromium starts at the first call."""

    def __init__(self, installation: Installation, sandbox: Sandbox, project: Path) -> None:
        self._node = installation.node
        self._sandbox = sandbox
        self._project = project
        # A name of its own, so that what a killed build left is not taken for this one's evidence.
        self._screenshots = sandbox.limits.scratch / f"screenshots-{os.urandom(4).hex()}"
        self._server: BrowserServer | None = None
        self._tabs = 1
        self._lock = threading.Lock()
        sandbox.variables.update(variables(installation, self._screenshots))

    def tools(self) -> list[Tool]:
        return [typed_tool("Browser", DESCRIPTION, BrowserArguments, self._run)]

    def collect_evidence(self, folder: Path) -> list[Path]:
        """Moves the screenshots taken so far, by the model or by checks, into `folder`."""
        return move_screenshots(self._screenshots, folder)

    def stop(self) -> None:
        """The next call starts a browser with no page, cookies or storage."""
        server, self._server = self._server, None
        if server:
            server.stop()

    def _run(self, arguments: BrowserArguments, context: ToolContext) -> ToolOutput:
        name, given = self._translate(arguments)
        with self._lock:  # Subagents share the one page.
            if not (self._server and self._server.is_running):
                first = None if arguments.action == "navigate" else self._address("/")
                self.stop()
                self._server, self._tabs = BrowserServer(self._node, self._sandbox, self._project), 1
                if first:
                    opened = self._act("navigate", {"url": first}, context)
                    if opened.is_error:
                        return opened
                    if arguments.action not in _ONLY_LOOK:
                        return ToolOutput(f"Not done: the browser has just started.\n{opened.text}", True)
            if arguments.action in _ONLY_LOOK:
                return self._look(name, given, arguments.text or "", context)
            return self._act(name, given, context)

    def _translate(self, arguments: BrowserArguments) -> tuple[str, JsonObject]:
        """The server's tool and its arguments."""
        action, text = arguments.action, arguments.text
        target = re.sub(r"^\[?ref=(\w+)\]?$|^\[(\w*e\d+)\]$", r"\1\2", arguments.ref.strip())
        if action in ("click", "hover", "type", "select") and not target:
            raise ToolError(f"{action} needs ref, such as e3. snapshot shows the page's refs.")
        if action in ("type", "select", "press") and text is None:
            raise ToolError(f"{action} needs text.")
        match action:
            case "navigate":
                return "navigate", {"url": self._address(arguments.url)}
            case "click" | "hover":
                return action, {"target": target}
            case "type":
                return "type", {"target": target, "text": text}
            case "select":
                return "select_option", {"target": target, "values": [text]}
            case "press":
                return "press_key", {"key": text}
            case "accept" | "dismiss":
                return "handle_dialog", {"accept": action == "accept"} | (
                    {"promptText": text} if text else {}
                )
            case "snapshot":
                return "snapshot", {}
            case "screenshot":
                return "take_screenshot", {"type": "png", "scale": "css"}
            case "console":
                return "console_messages", {"level": "info"}

    def _address(self, written: str) -> str:
        url = re.sub(r"^(?=(localhost|127\.0\.0\.1)(:|/|$))", "http://", written.strip())
        base = self._sandbox.variables.get("ARREIO_URL", "")
        try:
            url = urljoin(base, url or "/")
        except ValueError as error:
            raise ToolError(f"That is not an address ({error}). Give a path, such as /.") from error
        # Other schemes read files, which the permission rules could not then refuse.
        if not url.lower().startswith(("http://", "https://")):
            path = "a path such as /, or " if base else ""
            raise ToolError(f"Use navigate with {path}a url that starts with http://.")
        return url

    def _call(self, name: str, given: JsonObject, context: ToolContext) -> tuple[Reply, ToolOutput]:
        if not (server := self._server):
            raise ToolError("The browser was stopped. Use navigate to start it again.")
        try:
            output = server.call(name, context.cancel, **given)
        except ToolError as error:
            self.stop()
            cause = str(error).removesuffix(" Try less at once.")
            raise ToolError(f"{cause} The browser was closed; navigate starts a new one.") from error
        return read_reply(output.text, output.is_error), output

    def _act(self, name: str, given: JsonObject, context: ToolContext) -> ToolOutput:
        """Does one step, and shows the page that results."""
        done, _ = self._call(name, given, context)
        if done.dialog:
            return ToolOutput(f"Not done. {done.dialog}", True) if done.error else ToolOutput(done.dialog)
        if done.error and name == "navigate":
            return ToolOutput(done.error, True)
        page = self._look("snapshot", {}, "", context)
        return ToolOutput("\n".join(filter(None, [done.error, page.text])), bool(done.error) or page.is_error)

    def _look(self, name: str, given: JsonObject, start: str, context: ToolContext) -> ToolOutput:
        reply, output = self._call(name, given, context)
        note = ""
        if reply.wants_file:  # It blocks every other step until it is closed.
            self._call("file_upload", {}, context)
            note = "[A file chooser opened and was cancelled. A check can use setInputFiles.]\n"
        elif name == "snapshot" and reply.tabs > self._tabs:
            self._call("tabs", {"action": "select", "index": reply.tabs - 1}, context)
            note = "[Now in the new tab.]\n"
        if note:
            reply, output = self._call(name, given, context)
        if reply.dialog or reply.error:
            return ToolOutput(reply.dialog or reply.error, not reply.dialog or name != "snapshot")
        room = min(max(context.output_limit - ROOM_FOR_NOTES, context.output_limit // 2), MAX_PAGE_CHARACTERS)
        if name == "snapshot":
            self._tabs = reply.tabs
            text = note + page_text(reply, start, room)
            if reply.has_console_errors:
                text += last_error(self._call("console_messages", {"level": "error"}, context)[0])
            return ToolOutput(text)
        if name == "console_messages":
            return ToolOutput(note + console_text(reply, room))
        if context.vision:
            return ToolOutput(f"{note}Saved as evidence.", images=output.images)
        return ToolOutput(f"{note}Saved as evidence. You cannot see images: use snapshot to read the page.")
