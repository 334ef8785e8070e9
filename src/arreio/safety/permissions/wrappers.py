"""Commands that run other commands."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct

from arreio.safety.permissions.wildcards import UNKNOWN
from arreio.safety.permissions.words import ShellWord


class Unanalysable(Exception):
    """The message says what stands in the way."""


class _Wrapper(Struct, frozen=True):
    """The options of a program such as `env` or `timeout`, enough to find where its command begins."""

    switches: str = ""
    """A regex for the options that take no value."""
    valued: str = ""
    operands: int = 0
    is_transparent: bool = False
    """It changes nothing that a rule cares about, so only the inner command needs allowing."""


_WRAPPERS = {
    "timeout": _Wrapper("-v|--foreground|--preserve-status", "-s|-k|--signal|--kill-after", 1, True),
    "time": _Wrapper("-p", is_transparent=True),
    "nice": _Wrapper(r"-\d+", "-n|--adjustment", is_transparent=True),
    "nohup": _Wrapper(is_transparent=True),
    "stdbuf": _Wrapper("", "-[ioe]|--input|--output|--error", is_transparent=True),
    "command": _Wrapper("-p", is_transparent=True),
    "builtin": _Wrapper(is_transparent=True),
    "noglob": _Wrapper(is_transparent=True),
    "xargs": _Wrapper("-[0rtpx]+|--null|--no-run-if-empty", "-[IPnLdsEa]|--max-args|--max-procs", 0, True),
    "env": _Wrapper("-i?|--ignore-environment", "-u|--unset"),
    "sudo": _Wrapper("-[EHnSkb]+", "-[ug]|--user|--group"),
    "doas": _Wrapper("-n", "-u"),
    "exec": _Wrapper("-[cl]+", "-a"),
    "setsid": _Wrapper("-[cfw]+|--fork|--wait"),
    "ionice": _Wrapper("-t", "-[cn]"),
    "taskset": _Wrapper("-c", "", 1),
    "flock": _Wrapper("-[nsxuo]+", "-w", 1),
    "chroot": _Wrapper(operands=1),
    "strace": _Wrapper("-[fcqt]+", "-[eos]"),
    "busybox": _Wrapper(),
}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash"}
_BEYOND_ANALYSIS = {"alias", "coproc", "enable", "hash", "su", "script", "parallel", "fish", "{", "}", "!"}
_BEYOND_ANALYSIS |= {"if", "then", "else", "for", "while", "until", "do", "case", "function"}  # Misparsed.


class Inner(Struct, frozen=True):
    """The commands and scripts that a wrapper would run, which must be judged too."""

    commands: Sequence[Sequence[ShellWord]] = ()
    scripts: Sequence[str] = ()
    replaces_outer: bool = False


def inner_commands(words: Sequence[ShellWord]) -> Inner:
    name = os.path.basename(words[0].text)
    arguments = words[1:]
    if name in _BEYOND_ANALYSIS:
        raise Unanalysable(f"it uses {name}")
    if name == "command" and arguments and arguments[0].text in ("-v", "-V"):
        return Inner()
    if name in _WRAPPERS:
        return _unwrapped(name, words)
    if name in _SHELLS:
        return _shell_script(name, arguments)
    if name == "find":
        return Inner(_find_actions(arguments))
    if name in ("source", ".") and not all(
        each.is_known and "/dev/" not in each.text for each in arguments[:1]
    ):
        raise Unanalysable("it runs text that is made at run time")
    if name == "watch":
        arguments = arguments[_options_end(name, _Wrapper("-[dtegb]+", "-n|--interval"), arguments) :]
    if name == "trap":
        arguments = [each for each in arguments if each.text not in ("--", "-")][:1]
    if name in ("eval", "watch", "trap"):
        return Inner(scripts=[_known(" ".join(each.text for each in arguments))])
    return Inner()


def _known(script: str) -> str:
    if UNKNOWN in script:
        raise Unanalysable("it runs text that is made at run time")
    return script


def _options_end(name: str, wrapper: _Wrapper, arguments: Sequence[ShellWord]) -> int:
    at = 0
    while at < len(arguments) and arguments[at].text.startswith("-"):
        option = arguments[at].text
        at += 1
        if option == "--":
            break
        if wrapper.valued and re.fullmatch(wrapper.valued, option):
            at += 1
        elif not re.fullmatch(wrapper.switches, option) and not (
            wrapper.valued and re.match(wrapper.valued, option)
        ):
            raise Unanalysable(f"{name} has an option that is not known")
    return at


def _unwrapped(name: str, words: Sequence[ShellWord]) -> Inner:
    wrapper, arguments = _WRAPPERS[name], words[1:]
    options = _options_end(name, wrapper, arguments)
    at = options + wrapper.operands
    if not all(each.is_known for each in arguments[:at]):
        raise Unanalysable(f"{name} has an argument that is made at run time")
    while name in ("env", "sudo", "time") and at < len(arguments) and re.match(r"\w+=", arguments[at].text):
        at += 1
    inner = list(arguments[at:])
    is_plain = wrapper.is_transparent and words[0].text == name and at == options + wrapper.operands
    if inner and inner[0].text.startswith("-"):
        raise Unanalysable(f"{name} has an option that is not known")
    if name == "xargs" and inner:
        texts = [each.text for each in arguments[: options + 1]]
        marks = [
            text[2:] or texts[at + 1] for at, text in enumerate(texts[:options]) if text.startswith("-I")
        ]
        inner = _with_unknown(inner, marks[-1]) if marks else [*inner, ShellWord(UNKNOWN, None, "…")]
        is_plain = is_plain and options == 0
    return Inner([inner] if inner else [], replaces_outer=is_plain and bool(inner))


def _with_unknown(words: Sequence[ShellWord], mark: str) -> list[ShellWord]:
    return [ShellWord(each.text.replace(mark, UNKNOWN), None, each.spelled) for each in words]


def _shell_script(name: str, arguments: Sequence[ShellWord]) -> Inner:
    texts = [each.text for each in arguments]
    has_script, at = False, 0
    while at < len(texts) and texts[at].startswith(("-", "+")):
        if texts[at] in ("--version", "--help"):
            return Inner()
        if not re.fullmatch(r"[-+][celuxvn]*o?|--(login|norc|noprofile|posix)?", texts[at]):
            raise Unanalysable(f"{name} has an option that is not known")
        is_short = not texts[at].startswith("--")
        has_script |= is_short and "c" in texts[at]
        takes_value = is_short and texts[at].endswith("o")
        at += 2 if takes_value else 1
    if at >= len(texts) or texts[at].startswith(("/dev/", "/proc/")):
        raise Unanalysable(f"{name} reads its commands from its input")
    return Inner(scripts=[_known(texts[at])] if has_script or UNKNOWN in texts[at] else [])


def _find_actions(arguments: Sequence[ShellWord]) -> list[list[ShellWord]]:
    actions: list[list[ShellWord]] = []
    is_inside = False
    for word in arguments:
        if is_inside and word.text not in (";", "+"):
            actions[-1] += _with_unknown([word], "{}")
        elif is_inside := word.text in ("-exec", "-execdir", "-ok", "-okdir"):
            actions.append([])
    return [action for action in actions if action]
