"""A new `--flag`, which needs two places changed: where it is declared, and where it is read."""

import re

from msgspec import Struct

from arreio.finding.outline import language_of, syntax_tree
from arreio.finding.words import words
from arreio.rewriting.functions import indent_of

_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]+)")
_DECLARES_FLAGS = re.compile(r"\.add_argument\(|\.parse_args\(|parseArgs\(")
_HOLDER = re.compile(r"(\w+) = [\w.()]*\.parse_args\(|\{ *(values)\b[^=\n]*= parseArgs\(")
_MAKES_A_PARSER = re.compile(
    r"""(?:(?P<variable>\w+) = )?[\w.]*(?:ArgumentParser\(|add_parser\(\s*["'](?P<command>[\w-]+))"""
)
_OPTION = re.compile(r"""\s*["']?[\w-]+["']?: *\{ *type:""")


class Declaration(Struct, frozen=True):
    """A file, cut where the rest of a flag's declaration goes."""

    above: list[str]
    begun: str
    below: list[str]

    def completed(self, rest: str) -> str:
        """The whole file. An option of `parseArgs` may have others after it."""
        comma = "," if rest.endswith("}") else ""
        return "\n".join([*self.above, self.begun + rest + comma, *self.below])


def new_flag(text: str, request: str) -> str | None:
    """One of the request's, without its dashes, if the file declares flags but not that one."""
    return next(iter(_new_flags(text, request)), None)


def _new_flags(text: str, request: str) -> list[str]:
    flags = _FLAG.findall(request) if _DECLARES_FLAGS.search(text) else []
    return [each for each in flags if f"--{each}" not in text and not is_declared(each, text)]


def is_declared(flag: str, text: str) -> bool:
    return re.search(rf"""['"]--{flag}['"]|\b{_spellings(flag)}['"]?: *{{""", text) is not None


def is_read(flag: str, text: str) -> bool:
    renamed = re.search(rf"""--{flag}['"][^()]*\bdest=['"](\w+)""", text)
    name = renamed[1] if renamed else _spellings(flag)
    return re.search(rf"""(?i)(?<=\w)(\.|\[['"]){name}\b|[{{,] {name}\b[\w ,]*}} =""", text) is not None


def half_made_flag(old: str, new: str, request: str) -> str | None:
    """A new one, if it is not both declared and read."""
    flags = _new_flags(old, request)
    return next((f"--{each}" for each in flags if not (is_declared(each, new) and is_read(each, new))), None)


def holder_in(text: str) -> str | None:
    """The variable that holds the parsed flags."""
    found = _HOLDER.search(text)
    return found[1] or found[2] if found else None


def declaration(path: str, text: str, flag: str, request: str) -> Declaration | None:
    """For Python's `argparse`, or Node's `parseArgs`."""
    lines = text.split("\n")
    if language_of(path) == "python":
        return _for_argparse(lines, _statements(path, text), flag, request)
    for at, line in enumerate(lines):
        if _OPTION.match(line):
            key = f"'{flag}'" if "-" in flag else flag
            return Declaration(lines[: at + 1], f"{indent_of(line)}{key}: {{ type:", lines[at + 1 :])
    return None


def _statements(path: str, text: str) -> list[tuple[int, int]]:
    """The slice of lines that each call or assignment takes."""
    spans, root = [], syntax_tree(path, text)
    pending = [root] if root else []
    while pending:
        node = pending.pop()
        if node.type == "expression_statement":
            spans.append((node.start_point.row, node.end_point.row + 1))
        else:
            pending += node.named_children
    return sorted(spans)


def _for_argparse(
    lines: list[str], calls: list[tuple[int, int]], flag: str, request: str
) -> Declaration | None:
    """After the last argument of the subcommand that the request names, or else of the program."""
    makers = [(span, found) for span in calls if (found := _MAKES_A_PARSER.match(lines[span[0]].lstrip()))]
    asked = set(words(_FLAG.sub("", request)))
    named = [each for each in makers if each[1]["command"] and set(words(each[1]["command"])) <= asked]
    chosen = named or [each for each in makers if not each[1]["command"]]
    if len(chosen) != 1:
        return None
    (first, end), maker = chosen[0]
    indent, variable = indent_of(lines[first]), maker["variable"]
    if not variable:
        if ").add_argument(" in "".join(lines[first:end]):
            return None
        variable = "_".join([*words(maker["command"] or ""), "parser"])
        lines = [*lines[:first], f"{indent}{variable} = {lines[first].lstrip()}", *lines[first + 1 :]]
    begun = f"{indent}{variable}.add_argument("
    end = max([end, *(last for start, last in calls if lines[start].startswith(begun))])
    return Declaration(lines[:end], f'{begun}"--{flag}",', lines[end:])


def _spellings(flag: str) -> str:
    return flag.replace("-", "[-_]?")
