"""The Symbols tool: a definition, its references or a file's outline, by name."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from arreio.core.errors import ToolError
from arreio.core.messages import JsonObject
from arreio.core.text import shorten
from arreio.core.tools import ToolContext, ToolOutput
from arreio.lsp.changes import mentioning, open_only, source_text
from arreio.lsp.pool import SECONDS_OF_A_STEP, LanguageServer, LanguageServers

if TYPE_CHECKING:
    from arreio.lsp.client import LanguageClient

MAX_OPENED = 20
MAX_PLACES = 60
_CLASS_LIKE = (2, 3, 5, 10, 11, 19, 23)
"""The protocol's numbers for a module, a class, an interface and their kin."""
_DEFINES = r"\b(def|class|function|interface|type|enum|struct|trait|fn|func|const|let|var)\s+(\([^)]*\)\s*)?"

Place = tuple[Path, int]
"""A file, and a line from 0."""


class SymbolArguments(Struct):
    """What to find, and the symbol's name. For an outline, that is a file."""

    find: Literal["definition", "references", "outline"]
    name: str


class Surroundings(Struct, frozen=True):
    """What the tool may see of the project."""

    files: Callable[[], Sequence[Path]]
    resolve: Callable[[str], Path]
    name: Callable[[Path], str]
    is_readable: Callable[[Path], bool]


def find_symbols(
    servers: LanguageServers, around: Surroundings, arguments: SymbolArguments, context: ToolContext
) -> ToolOutput:
    if arguments.find == "outline":
        path = around.resolve(arguments.name)
        if not around.is_readable(path):
            raise ToolError(f"Refused: {arguments.name} may not be read. Go on without it.")
        texts, words = {path: source_text(path)}, []
    else:
        if not (words := re.findall(r"[\w$]+", arguments.name.partition("(")[0])):
            raise ToolError("name must be a symbol, such as parse or Parser.parse.")
        known = (each for each in around.files() if any(one.config.language_of(each) for one in servers.all))
        found = sorted(
            mentioning(words[-1:], known), key=lambda each: not _defines(words[-1]).search(each[1])
        )
        texts = dict(found[:MAX_OPENED])
    places, is_by_text = _ask_servers(servers, texts, arguments.find, words, context)
    lines = list(
        _shown([each for each in dict.fromkeys(places) if around.is_readable(each[0])], around, not words)
    )
    if not lines:
        return ToolOutput(f"Found no {arguments.find} of {shorten(arguments.name, 80)}. Try Grep.")
    return ToolOutput(
        "\n".join([*lines, *(["[By text, as no language server answered in time.]"] if is_by_text else [])])
    )


def _ask_servers(
    servers: LanguageServers, texts: dict[Path, str], find: str, words: list[str], context: ToolContext
) -> tuple[list[Place], bool]:
    groups: dict[LanguageServer | None, dict[Path, str]] = {}
    for path, text in texts.items():
        groups.setdefault(servers.for_file(path), {})[path] = text
    jobs = {each: each.submit(partial(_places, groups[each], find, words)) for each in groups if each}
    deadline, places, is_by_text = time.monotonic() + SECONDS_OF_A_STEP, list[Place](), False
    for server, own in groups.items():
        if server and not jobs[server].done.wait(deadline - time.monotonic()):
            server.note_slowness()
        context.cancel.check()
        answer = jobs[server].result if server else None
        places += _by_text(own, find, words) if answer is None else answer
        is_by_text |= answer is None
    return places, is_by_text


def _places(texts: dict[Path, str], find: str, words: list[str], client: "LanguageClient") -> list[Place]:
    from arreio.lsp.client import path_of

    open_only(client, texts)
    symbols = [
        (path, *each) for path in texts for each in _flattened(client.about("documentSymbol", path) or [], ())
    ]
    if find == "outline":
        return sorted((path, line) for path, _, line in symbols)
    named = [(path, line) for path, names, line in symbols if list(names[-len(words) :]) == words]
    named = named or [(path, line) for path, names, line in symbols if names[-1:] == (words[-1],)]
    # With no definition in the project, the first use leads to the library's.
    starts = named[:5] or list(islice(_by_text(texts, "references", words), 5))
    places = []
    for path, line in starts:
        text = texts[path].split("\n")[line]
        found = re.search(rf"(?<![\w$]){re.escape(words[-1])}(?![\w$])", text)
        position = {
            "line": line,
            "character": len(text[: found.start() if found else 0].encode("utf-16-le")) // 2,
        }
        answer = client.about(find, path, position=position, context={"includeDeclaration": True}) or []
        for each in answer if isinstance(answer, list) else [answer]:
            span = each.get("targetSelectionRange") or each["range"]
            places.append((path_of(each.get("targetUri") or each["uri"]), span["start"]["line"]))
    return places or named


def _flattened(symbols: list[JsonObject], outer: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each with the names of those around it, and its line. A function's own variables are left out."""
    for each in symbols:
        names = (*outer, *re.findall(r"[\w$]+", f"{each.get('containerName') or ''} {each['name']}"))
        span = each.get("selectionRange") or each["location"]["range"]
        yield names, span["start"]["line"]
        if each["kind"] in _CLASS_LIKE:
            yield from _flattened(each.get("children") or [], names)


def _defines(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?m){_DEFINES}{re.escape(name)}(?![\w$])|^{re.escape(name)} *[:=]")


def _by_text(texts: dict[Path, str], find: str, words: list[str]) -> Iterator[Place]:
    if find == "outline":
        pattern = re.compile(rf"^\s*(\w+ )*{_DEFINES}\w")
    elif find == "definition":
        pattern = _defines(words[-1])
    else:
        pattern = re.compile(rf"(?<![\w$]){re.escape(words[-1])}(?![\w$])")
    for path, text in texts.items():
        yield from ((path, at) for at, line in enumerate(text.split("\n")) if pattern.search(line[:500]))


def _shown(places: list[Place], around: Surroundings, is_one_file: bool) -> Iterator[str]:
    lines = {path: source_text(path).split("\n") for path in {path for path, _ in places[:MAX_PLACES]}}
    for path, at in places[:MAX_PLACES]:
        text = "".join(lines[path][at : at + 1])
        yield (
            f"{at + 1}\t{text[:160]}"
            if is_one_file
            else f"{around.name(path)}:{at + 1}: {shorten(text, 160)}"
        )
    if len(places) > MAX_PLACES:
        yield f"[{len(places) - MAX_PLACES} more. Use Grep to narrow them.]"
