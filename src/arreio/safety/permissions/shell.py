"""Every command and redirect in a shell script, from its syntax tree.

Where the parser and bash are known to disagree, the script is reported as beyond analysis.
"""

import re
import time
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from arreio.core.patterns import lazy_pattern
from arreio.safety.permissions.words import ShellWord, read_word, source
from arreio.safety.permissions.wrappers import Unanalysable, inner_commands

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_SCRIPT_BYTES = 1_000_000
MAX_COMMANDS = 1000
MAX_NESTING = 16
MAX_BARS = 3000
PARSING_SECONDS = 0.5

_HARMLESS_VARIABLE = lazy_pattern(
    r"LANG|LANGUAGE|LC_\w+|TZ|TERM|COLUMNS|CI|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_LOG|RUST_BACKTRACE"
    r"|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|GOOS|GOARCH|CGO_ENABLED|(?!npm_|\w+_proxy)[a-z_][a-z0-9_]*"
)
_HIDING = frozenset("`$(\\\n\r\v\f")
"""Whatever `_check_for_hidden_code` finds has one of these characters."""
_LITERAL = {"raw_string", "ansi_c_string", "comment", "heredoc_start", "heredoc_end"}
_REPEATED = {"while_statement", "for_statement", "c_style_for_statement", "function_definition"}
# bash evaluates a variable's value as code in arithmetic, subscripts and some expansions.
_PLAIN_EXPANSION = lazy_pattern(r"\$\{#?(\w+|[@*#?])(\}|:?[-+?]|[#%/^,])")
_PLAIN_ARITHMETIC = lazy_pattern(r"\$?\(\([-+*/%\d\s()]*\)\)")


class Command(Struct, frozen=True):
    """One program and its arguments, taken out of a script to be judged alone."""

    words: Sequence[ShellWord]
    written: str
    sets_variables: bool = False
    """It runs with variables that could change what it does."""
    may_repeat: bool = False
    is_only_a_wrapper: bool = False


class Script(Struct):
    """What a script would run, read and write, flattened from its pipes, loops and substitutions."""

    commands: list[Command] = []
    reads: list[ShellWord] = []
    writes: list[ShellWord] = []
    obstacle: str | None = None
    """Why these lists may be incomplete."""


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _is_tangled(content: bytes) -> bool:
    """The parser recovers from some errors in quadratic time, and from a long pipeline's without a pause."""
    from tree_sitter import Parser

    if len(content) < 1000:
        return False
    deadline = time.thread_time() + PARSING_SECONDS
    if content.count(b"|") <= MAX_BARS:
        Parser(_language()).parse(
            lambda at, _: content[at : at + 256] if time.thread_time() < deadline else b""
        )
        return time.thread_time() >= deadline
    return True


@lru_cache(maxsize=4)
def analyse(text: str) -> Script:
    script = Script()
    _Reader(script, 0).read(text)
    return script


class _Reader:
    """Walks a syntax tree, and adds what it finds to a `Script`."""

    def __init__(self, script: Script, nesting: int) -> None:
        self._script = script
        self._nesting = nesting
        self._content = b""
        self._trailing: dict[int, list[Node]] = {}

    def read(self, text: str) -> None:
        from tree_sitter import Parser

        self._content = text.encode()
        if len(self._content) > MAX_SCRIPT_BYTES or self._nesting > MAX_NESTING:
            self._script.obstacle = "it is too long or nests too deeply"
            return
        if _is_tangled(self._content):
            self._script.obstacle = "its syntax is too tangled"
            return
        root = Parser(_language()).parse(self._content).root_node
        if root.has_error:
            self._script.obstacle = "its syntax is not understood"
        may_hide_code = not _HIDING.isdisjoint(text)
        pending = [(root, self._nesting > 0)]
        while pending:
            node, may_repeat = pending.pop()
            if len(self._script.commands) > MAX_COMMANDS:
                self._script.obstacle = f"it has over {MAX_COMMANDS} commands"
                return
            try:
                self._visit(node, may_repeat)
                if may_hide_code:
                    self._check_for_hidden_code(node)
            except Unanalysable as error:
                self._script.obstacle = str(error)
            may_repeat = may_repeat or node.type in _REPEATED
            pending += [(child, may_repeat) for child in reversed(node.children)]

    def _visit(self, node: "Node", may_repeat: bool) -> None:
        match node.type:
            case "command":
                self._command(node, may_repeat)
            case "redirected_statement":
                self._hand_back_arguments(node)
            case "file_redirect":
                self._redirect(node)
            case "declaration_command" | "unset_command":
                self._note(node, source(node).split(" "))
            case "variable_assignment" | "for_statement":
                name = node.child_by_field_name("name") or node.child_by_field_name("variable")
                is_alone = node.parent is None or node.parent.type not in ("command", "declaration_command")
                if is_alone and name and not _HARMLESS_VARIABLE.fullmatch(source(name)):
                    self._note(node, [f"{source(name)}=…"])
            case "test_command":
                if re.search(r"\s-[vR]\s|^\[\[.*\s-(eq|ne|[lg][te])\s|^\[ .*[<>]", source(node), re.DOTALL):
                    self._note(node, ["((", source(node)])
            case "arithmetic_expansion" | "c_style_for_statement" | "subscript" | "array":
                if not _PLAIN_ARITHMETIC.fullmatch(source(node)):
                    self._note(node, ["((", source(node)[:80]])
            case "compound_statement" if node.children[0].type == "((":
                self._note(node, ["((", source(node)])
            case "expansion" if not _PLAIN_EXPANSION.match(source(node).lstrip()):
                self._note(node, ["((", source(node)])

    def _note(self, node: "Node", texts: Sequence[str]) -> None:
        """Syntax that is no command, but that needs allowing as one does."""
        self._script.commands.append(
            Command([ShellWord(text, None, text) for text in texts], source(node)[:200])
        )

    def _words(self, nodes: "Sequence[Node]") -> list[ShellWord]:
        groups: list[list[Node]] = []
        for node in nodes:
            gap = self._content[groups[-1][-1].end_byte : node.start_byte] if groups else b" "
            if gap.replace(b"\\\n", b""):
                groups.append([])
            groups[-1].append(node)
        return [read_word(group) for group in groups]

    def _command(self, node: "Node", may_repeat: bool) -> None:
        own = [each for each in node.children if not each.type.endswith(("_redirect", "variable_assignment"))]
        names = [each.children[0] for each in node.children if each.type == "variable_assignment"]
        sets_variables = not all(_HARMLESS_VARIABLE.fullmatch(source(name)) for name in names)
        words = self._words([*own, *self._trailing.pop(node.id, [])])
        pending = [(words, 0)] if words else []
        while pending:
            words, depth = pending.pop()
            command = Command(words, source(node) if depth == 0 else "", sets_variables, may_repeat)
            self._script.commands.append(command)
            if not words[0].is_known or depth > MAX_NESTING or any(each.type == "subshell" for each in own):
                raise Unanalysable("a program's name is made at run time")
            inner = inner_commands(words)
            if inner.replaces_outer:
                self._script.commands[-1] = Command(words, command.written, is_only_a_wrapper=True)
            pending += [(list(each), depth + 1) for each in inner.commands]
            for text in inner.scripts:
                _Reader(self._script, self._nesting + 1).read(text)

    def _hand_back_arguments(self, node: "Node") -> None:
        """In `git >log push`, the parser takes `push` for a second target. It is an argument."""
        redirects = node.children_by_field_name("redirect")
        redirects += [inner for each in redirects for inner in each.children_by_field_name("redirect")]
        extra = [word for each in redirects for word in _beyond_target(each)]
        last = node.child_by_field_name("body")
        while last and last.type in ("pipeline", "list", "negated_command"):
            last = last.children[-1]
        if extra and (last is None or last.type != "command"):
            raise Unanalysable("words follow a redirect")
        if last:
            self._trailing[last.id] = sorted(extra, key=lambda each: each.start_byte)

    def _redirect(self, node: "Node") -> None:
        operator = next((each.type for each in node.children if not each.is_named), "")
        targets = node.children_by_field_name("destination")
        if not targets or operator.endswith("-") or targets[0].type == "process_substitution":
            return
        target = self._words(targets)[0]
        if operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.text):
            return
        if re.match(r"/dev/(tcp|udp)/", target.text):
            self._note(node, [target.text])
        elif not re.fullmatch(r"/dev/(null|stdin|stdout|stderr|zero|u?random|fd/[012])", target.text):
            (self._script.writes if ">" in operator else self._script.reads).append(target)

    def _check_for_hidden_code(self, node: "Node") -> None:
        """Looks at the text of a node that none of its children covers."""
        if node.type in _LITERAL:
            if re.search(r"\[(\$\(|`)", source(node)):
                raise Unanalysable("it may run a command from inside quotes")
            return
        if node.type == "expansion" and "'" in source(node) and re.search(r"\$\(|`", source(node)):
            raise Unanalysable("it may run a command from inside quotes")
        if node.type.startswith("heredoc_") and _is_quoted_heredoc(node):
            return
        if node.type == "command_substitution" and re.match(r"\s*\$?`.*(\\|`.)", source(node), re.DOTALL):
            raise Unanalysable("it has escapes or several commands inside backticks")
        if not node.is_named:
            return
        edges = [node.start_byte, *(at for each in node.children for at in each.byte_range), node.end_byte]
        own = b" ".join(self._content[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        is_text = node.type.startswith(("string", "heredoc_"))
        if re.search(
            rb"`|\$[(\[{]" if is_text else rb"`|\$[(\[{]|[<>]\(|[\r\v\f]", re.sub(rb"\\[^\r]", b"", own)
        ):
            raise Unanalysable("part of it is not understood")
        if node.children and not is_text and re.search(rb"\\[ \t]", own):  # The parser takes it for a gap.
            raise Unanalysable("an escaped space is not understood")
        is_one_command = node.type in (
            "command",
            "redirected_statement",
            "word",
            "concatenation",
            "file_redirect",
        )
        if is_one_command and b"\n" in own.replace(b"\\\\", b"").replace(b"\\\n", b""):
            raise Unanalysable("its line breaks are not understood")


def _beyond_target(redirect: "Node") -> "list[Node]":
    if redirect.type == "heredoc_redirect":
        return redirect.children_by_field_name("argument")
    closes = any(each.type in (">&-", "<&-") for each in redirect.children)
    return redirect.children_by_field_name("destination")[0 if closes else 1 :]


def _is_quoted_heredoc(node: "Node") -> bool:
    while node.type != "heredoc_redirect" and node.parent:
        node = node.parent
    return any(
        each.type == "heredoc_start" and re.search(r"""['"\\]""", source(each)) for each in node.children
    )
