"""Telling the model when a failure looks like the sandbox's doing, and what it can do about it."""

import re

from arreio.core.patterns import lazy_pattern

_READ_ONLY = lazy_pattern(r"Read-only file system|\bEROFS\b|Device or resource busy", re.IGNORECASE)
_GIT_CONFIG = lazy_pattern(r"could not (write|commit) config file|config-file failed")
_NO_ACCESS = lazy_pattern(
    r"Permission denied|Operation not permitted|\b(EACCES|EPERM)\b|\.sock\b", re.IGNORECASE
)
_NO_NETWORK = lazy_pattern(
    r"Network is unreachable|Could not resolve (host|proxy)|Temporary failure (in name|resolving)"
    r"|Name or service not known|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b"
    r"|Failed to establish a new connection|dns error",
    re.IGNORECASE,
)
_NO_SERVER = lazy_pattern(
    r"Connection refused|ECONNREFUSED|Failed to connect|Couldn.t connect", re.IGNORECASE
)

_OUTSIDE = "If it must, repeat it with dangerouslyDisableSandbox=true to ask the user."


def explain(output: str, failed: bool, has_network: bool) -> str:
    """Programs report a block only in words, so this goes by their output."""
    if _READ_ONLY.search(output) and _GIT_CONFIG.search(output):
        return "[The sandbox lets only a direct git command change git's config. Run that one by itself.]"
    if _READ_ONLY.search(output):
        return f"[The sandbox lets a command write only to the project's own files and /tmp. {_OUTSIDE}]"
    if not has_network and (_NO_NETWORK.search(output) or (failed and _NO_SERVER.search(output))):
        return (
            "[The sandbox reaches servers that you started, and others through $HTTP_PROXY. "
            "If this needs more, repeat the command with allow_network=true to ask the user.]"
        )
    if failed and _NO_ACCESS.search(output):
        return f"[The sandbox may have blocked this: it hides keys, sockets and denied files. {_OUTSIDE}]"
    return ""
