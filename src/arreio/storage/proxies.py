"""The proxy that the environment names, for messages about it."""

import os

_SCHEMES = ("http", "https", "socks5", "socks5h")


def proxy_fault() -> str | None:
    """Why no HTTP client can be made, if a variable is the cause. Its value may hold a password."""
    for name, value in _variables().items():
        scheme, has_one, rest = value.partition("://")
        if has_one and scheme.lower() not in _SCHEMES:
            return f"{name} starts with {scheme[:20]}://. Use http://, https://, socks5:// or socks5h://."
        port = (rest or value).rpartition("@")[2].rstrip("/").rpartition("]")[2].partition(":")[2]
        if port and not port.isdecimal():
            return f"{name} is not an address, such as socks5://localhost:1080. Correct it, or unset it."
    return None


def proxy_hint() -> str:
    names = list(_variables())
    return f" A proxy is set in {' and '.join(names)}." if names else ""


def _variables() -> dict[str, str]:
    return {
        name: value.strip()
        for name, value in sorted(os.environ.items())
        if name.lower() in ("all_proxy", "https_proxy", "http_proxy") and value.strip()
    }
