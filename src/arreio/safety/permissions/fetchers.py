"""Commands that are known to use the network, or git."""

from arreio.core.patterns import lazy_pattern

_PIP = r"(?:pip[\d.]*|pipx) (?:[^\s;&|]+ ){0,8}(?:install|download|wheel|sync)"
_PYTHON = rf"{_PIP}|uvx|(?:uv|poetry|pdm|pipenv) "
_NODE = r"npx|(?:npm|pnpm|yarn|bun) (?:-[^\s;&|]+ (?:[^\s;&|]+ )?){0,4}"
_INSTALLS = lazy_pattern(
    rf"(?<![\w.-])(?:(?:{_PYTHON}|{_NODE})(?:(?<! )|install|sync|add|lock|update|ci|i)\b"
    r"|git (?:-C \S+ )?(?:clone|fetch|pull|push|ls-remote)\b)"
)
_FETCHES = lazy_pattern(
    r"(?<![\w.-])(?:curl|wget|cargo (?:fetch|build|add|install)|go (?:get|mod|install))\b"
)
_NOT_HTTP = lazy_pattern(
    r"\b(?:ssh|git|rsync|ftp)://|\bgit@|--noproxy|\b(?:ssh|scp|nc|psql)\b|\bgit (?!.*http)"
)
_GIT = lazy_pattern(r"(?<![\w.-])(?:git|gh)(?![\w.=/-])")


def installs_packages(command: str) -> bool:
    return _INSTALLS.search(command) is not None


def fetches_by_proxy(command: str) -> bool:
    """Such a command can be given the hosts that it needs, and not the whole network."""
    return (installs_packages(command) or bool(_FETCHES.search(command))) and not _NOT_HTTP.search(command)


def runs_git(command: str) -> bool:
    return _GIT.search(command) is not None
