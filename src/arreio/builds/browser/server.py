"""One run of the @playwright/mcp server, inside the sandbox."""

import signal
import socket
import threading
from pathlib import Path

from arreio.builds.browser.installation import SCRIPTS
from arreio.core.cancel import Cancel
from arreio.core.errors import ToolError
from arreio.core.tools import ToolOutput
from arreio.mcp.config import ServerConfig
from arreio.mcp.connection import Connection
from arreio.safety.sandbox.launcher import Launch, two_way
from arreio.safety.sandbox.sandbox import Latitude, Sandbox

CALL_SECONDS = 30
SECONDS_TO_CLOSE = 2


class BrowserServer:
    """The process that drives Chromium, and the MCP connection to it."""

    def __init__(self, node: Path, sandbox: Sandbox, project: Path) -> None:
        if sandbox.kind.startswith("docker:"):
            raise ToolError("The browser does not run in a container sandbox. Use curl through Bash.")
        command = two_way([str(node), str(SCRIPTS / "serve.mjs")], keeps_errors=True)
        self._channel, theirs = socket.socketpair()
        with theirs:
            launch = Launch(command, Path("/"), {}, theirs.fileno())
            self._process = sandbox.start(launch, Latitude() if sandbox.works() else None)
        self._waiter = threading.Thread(target=self._process.wait, daemon=True)
        self._waiter.start()
        config = ServerConfig(timeout=CALL_SECONDS * 1000)
        self._connection = Connection("browser", config, project, {}, self._channel)

    @property
    def is_running(self) -> bool:
        return self._waiter.is_alive()

    def call(self, name: str, cancel: Cancel, /, **arguments: object) -> ToolOutput:
        """Raises `ToolError` if the server is dead or stuck. A step that fails is a result."""
        return self._connection.request("call_tool", f"browser_{name}", arguments, cancel=cancel)

    def stop(self) -> None:
        # At the end of its input the server closes Chromium and deletes the profile.
        self._connection.close()
        self._channel.close()
        self._waiter.join(SECONDS_TO_CLOSE)
        self._process.signal_group(signal.SIGKILL)
        self._waiter.join(SECONDS_TO_CLOSE)
