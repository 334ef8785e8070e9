"""One language server's process and protocol. Its methods block, so they run on the server's own thread."""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec import Struct
from pylsp_jsonrpc.endpoint import Endpoint
from pylsp_jsonrpc.exceptions import JsonRpcException
from pylsp_jsonrpc.streams import JsonRpcStreamReader, JsonRpcStreamWriter

from arreio.core.messages import JsonObject
from arreio.lsp.known import LanguageServerConfig
from arreio.safety.sandbox.launcher import Launch, two_way
from arreio.safety.sandbox.sandbox import Latitude, Sandbox

SECONDS_TO_ANSWER = 60
SECONDS_TO_PUBLISH = 5
SECONDS_OF_QUIET = 0.2
"""A server that pushes its findings may do so in several waves."""

_TSSERVER = "typescript.tsserverRequest"
_CAPABILITIES = {
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
    },
    "workspace": {"configuration": True, "workspaceFolders": True},
}


class ServerGone(Exception):
    """It has ended, or has stopped answering."""


class Problem(Struct, frozen=True):
    """An error that a server sees. Warnings and hints are left out."""

    line: int
    """From 1."""
    message: str


def path_of(uri: str) -> Path:
    return Path(unquote(urlsplit(uri).path, errors="surrogateescape"))


class LanguageClient:
    """Keeps the server's copy of each open file, and asks about them."""

    def __init__(self, config: LanguageServerConfig, sandbox: Sandbox, project: Path) -> None:
        logging.getLogger("pylsp_jsonrpc").addHandler(logging.NullHandler())  # Or it writes to stderr.
        self.texts: dict[Path, str] = {}
        self._config, self._project = config, project
        self._offers: JsonObject = {}
        self._versions: dict[Path, int] = {}
        self._published: dict[Path, list[JsonObject]] = {}
        self._awaited: dict[Path, float] = {}
        """Since when nothing was published for each file's latest text."""
        self._last_news = 0.0
        self._ended: Future[None] = Future()
        self._socket, theirs = socket.socketpair()
        with theirs:
            launch = Launch(
                two_way([config.command, *config.args], keeps_errors=False),
                project,
                config.env,
                theirs.fileno(),
            )
            latitude = Latitude(config.command, refusal=lambda *_: "A language server may download nothing.")
            self._process = sandbox.start(launch, latitude if sandbox.works() else None)
        handlers: dict[str, Callable[[Any], object]] = {
            "textDocument/publishDiagnostics": self._take_published,
            "client/registerCapability": self._register,
            "workspace/configuration": lambda asked: [self._setting(each) for each in asked["items"]],
            "workspace/workspaceFolders": lambda _: self._folders(),
            **dict.fromkeys(("client/unregisterCapability", "workspace/diagnostic/refresh"), lambda _: None),
        }
        self._endpoint = Endpoint(handlers, JsonRpcStreamWriter(self._socket.makefile("wb")).write)
        for work in (self._listen, self._await_end):
            threading.Thread(target=work, daemon=True).start()

    def initialize(self) -> None:
        opening = {"processId": None, "rootUri": self._project.as_uri(), "workspaceFolders": self._folders()}
        opening |= {"initializationOptions": self._config.initialization_options}
        answer = self.request("initialize", {**opening, "capabilities": _CAPABILITIES}, may_fail=False)
        self._offers |= answer["capabilities"]
        self._endpoint.notify("initialized", {})
        self._endpoint.notify("workspace/didChangeConfiguration", {"settings": self._config.settings})

    def request(self, method: str, parameters: JsonObject, may_fail: bool = True) -> Any:
        answer = self._endpoint.request(method, parameters)
        wait([answer, self._ended], SECONDS_TO_ANSWER, FIRST_COMPLETED)
        if not answer.done():
            raise ServerGone(
                "it has ended" if self._ended.done() else f"it gave no answer in {SECONDS_TO_ANSWER} s"
            )
        try:
            return answer.result()
        except JsonRpcException as error:
            if may_fail:
                return None
            raise ServerGone(str(error.message)) from error

    def about(self, method: str, path: Path, **more: object) -> Any:
        return self.request(f"textDocument/{method}", {"textDocument": {"uri": path.as_uri()}, **more})

    def show(self, path: Path, text: str) -> None:
        if self.texts.get(path) == text:
            return
        version = self._versions[path] = self._versions.get(path, 0) + 1
        document = {"uri": path.as_uri(), "version": version}
        self._awaited[path] = self._last_news = time.monotonic()
        if path in self.texts:
            self._endpoint.notify(
                "textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]}
            )
            self._endpoint.notify("textDocument/didSave", {"textDocument": {"uri": path.as_uri()}})
        else:
            document |= {"languageId": self._config.language_of(path), "text": text}
            self._endpoint.notify("textDocument/didOpen", {"textDocument": document})
        self.texts[path] = text

    def forget(self, path: Path) -> None:
        del self.texts[path]
        self._endpoint.notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})

    def tell_of_changes(self, paths: list[Path]) -> None:
        """On disk. A server may have read a file that is not open, or have missed one that is new."""
        changes = [{"uri": each.as_uri(), "type": 1 if os.path.exists(each) else 3} for each in paths]
        self._endpoint.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    def problems(self, path: Path) -> list[Problem] | None:
        """`None` if the server has said nothing of that file yet."""
        if _TSSERVER in self._offers.get("executeCommandProvider", {}).get("commands", ()):
            return self._from_tsserver(path)
        while not self._offers.get("diagnosticProvider") and not self._has_settled(path):
            if wait([self._ended], 0.02).done:
                raise ServerGone("it has ended")
        found = self._published.get(path)
        if self._offers.get("diagnosticProvider"):
            found = (self.about("diagnostic", path) or {}).get("items")
        if found is None:
            return None
        errors = (each for each in found if each.get("severity", 1) == 1)
        return [Problem(each["range"]["start"]["line"] + 1, str(each["message"])) for each in errors]

    def stop(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._process.signal_group(signal.SIGKILL)

    def _from_tsserver(self, path: Path) -> list[Problem]:
        """It publishes nothing when a clean file stays clean, which cannot be told from being slow."""
        found = []
        for kind in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            answer = self.request(
                "workspace/executeCommand", {"command": _TSSERVER, "arguments": [kind, {"file": str(path)}]}
            )
            errors = (each for each in (answer or {}).get("body") or () if each["category"] == "error")
            found += [Problem(each["start"]["line"], each["text"]) for each in errors]
        return found

    def _has_settled(self, path: Path) -> bool:
        now = time.monotonic()
        if (since := self._awaited.get(path)) is not None:
            return now - since > (SECONDS_TO_PUBLISH if self._published else SECONDS_TO_ANSWER)
        return now - self._last_news > SECONDS_OF_QUIET

    def _take_published(self, said: JsonObject) -> None:
        path = path_of(said["uri"])
        if path in self._versions and said.get("version") in (None, self._versions[path]):
            self._published[path], self._last_news = said["diagnostics"], time.monotonic()
            self._awaited.pop(path, None)

    def _register(self, asked: JsonObject) -> None:
        if any(each["method"] == "textDocument/diagnostic" for each in asked["registrations"]):
            self._offers["diagnosticProvider"] = True

    def _setting(self, item: JsonObject) -> object:
        value: Any = self._config.settings
        if (
            item.get("section") == "python"
            and not value
            and (own := self._project / ".venv/bin/python").exists()
        ):
            return {"pythonPath": str(own)}  # Otherwise every import of a dependency would be an error.
        for key in filter(None, str(item.get("section") or "").split(".")):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _folders(self) -> object:
        return [{"uri": self._project.as_uri(), "name": "project"}]

    def _listen(self) -> None:
        with suppress(Exception):  # Whatever it sent, it is of no more use.
            JsonRpcStreamReader(self._socket.makefile("rb")).listen(self._endpoint.consume)
        self._ended.set_result(None)

    def _await_end(self) -> None:
        self._process.wait()
        self.stop()
