"""The macOS sandbox. Untested on macOS."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from arreio.safety.sandbox.host import HostLauncher
from arreio.safety.sandbox.launcher import Confinement, Launch, Process, Unavailable

SANDBOX_EXEC = "/usr/bin/sandbox-exec"

# A later rule beats an earlier one. Apple events and launch services could start a program outside.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork process-info* sysctl-read file-read* file-ioctl pseudo-tty)
(allow ipc-posix-sem ipc-posix-shm user-preference-read system-socket)
(allow signal (target same-sandbox))
(allow mach-lookup (global-name-prefix "com.apple.system.") (global-name "com.apple.bsd.dirhelper"))
(allow file-write* (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-write* (literal "/dev/tty") (regex #"^/dev/ttys[0-9]+$") (subpath "/private/tmp"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name-prefix "com.apple.trustd"))
(allow mach-lookup (global-name-prefix "com.apple.SystemConfiguration."))"""


def command_prefix(confinement: Confinement) -> list[str]:
    """Paths go in as parameters, so no name can be read as part of the profile."""
    rules = [_BASE, _NETWORK] if confinement.network else [_BASE]
    parameters: list[str] = []
    groups: list[tuple[str, str, Sequence[Path]]] = [
        # On a path, the last two are about Unix sockets.
        ("allow file-write* network-bind network-outbound", "subpath", confinement.writable),
        ("deny file-write-unlink", "literal", confinement.pinned()),
        ("deny file-write*", "subpath", confinement.read_only),
        ("deny file-read* file-write*", "subpath", confinement.hidden),
    ]
    for action, reach, paths in groups:
        for path in paths:
            name = f"P{len(parameters)}"
            rules.append(f'({action} ({reach} (param "{name}")))')
            parameters.append(f"-D{name}={path}")
    return [SANDBOX_EXEC, "-p", "\n".join(rules), *parameters]


class Seatbelt:
    """The `Backend` that wraps each command in `sandbox-exec`, with a profile made for it."""

    def __init__(self) -> None:
        trial = [*command_prefix(Confinement((), (), (), False)), "/usr/bin/true"]
        if not Path(SANDBOX_EXEC).exists() or subprocess.run(trial, capture_output=True).returncode:
            raise Unavailable(
                "sandbox-exec does not work here. Install Docker and use --sandbox docker:IMAGE."
            )
        self._host = HostLauncher()

    def start(self, launch: Launch, confinement: Confinement) -> Process:
        return self._host.start(replace(launch, command=[*command_prefix(confinement), *launch.command]))

    def network(self) -> None:
        return None

    def close(self) -> None:
        self._host.close()
