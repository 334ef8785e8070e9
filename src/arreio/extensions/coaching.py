"""Help for a model that will not look by itself: what is in the folder, and what its command did."""

import ast
import difflib
import json
import os
import re
import stat
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from arreio.core.messages import JsonObject, Section
from arreio.core.profile import CAN_RETRY, Profile
from arreio.core.text import counted, shorten, well_formed
from arreio.core.tools import Tool, ToolContext, ToolOutput
from arreio.extensions.file_names import RequestedNames, is_named
from arreio.tools.nearest import nearest_passage

SOURCE = "files"
MAX_ENTRIES = 500
"""The folder is scanned around every command, so a larger one is known only in part."""
MAX_RESULT_CHARACTERS = 80
MAX_PREVIEWS = 3
MAX_PROMPT_CHARACTERS = 20_000
MAX_READ_BYTES = 1_000_000
NO_OUTPUT = "(no output)"
_LEFT_OUT = ("node_modules", "__pycache__", "venv")
_NOT_FOUND = re.compile(r"([\w.+-]+): command not found")
_NO_FOLDER = re.compile(r"[ '\u2018]([\w./-]{1,200})/[\w.-]*['\u2019]?: (?:No such file|Not a directory)")
_NO_FILE = re.compile(r"No such file|cannot stat|can't read|can't open")

Stamps = dict[str, tuple[int, ...]]
"""By relative path. A folder's ends in a slash."""


class Coach:
    def __init__(
        self, profile: Profile, project: Path, readable: Callable[[Path, list[str]], list[str]]
    ) -> None:
        self._profile = profile
        self._project = project
        self._readable = readable
        self._requested = RequestedNames("", ())
        self._found: str | None = None
        """The last short output, or None once this request has changed a file."""
        self._unlisted: set[str] = set()
        """Names that exist, and that the model is not shown."""

    def opening(self, prompt: str) -> Section:
        names, self._found = list(self._scan()[0]), "" if self._profile.asks_for_results else None
        self._requested = RequestedNames(prompt[:MAX_PROMPT_CHARACTERS], names)
        previews = filter(None, map(self._preview, self._requested.existing[:MAX_PREVIEWS]))
        return Section(SOURCE, well_formed("\n".join([self._listing(names), *previews])))

    def omission(self, answer: str) -> str | None:
        """Once: after only looking, a small model often says that it looked, and not what it saw."""
        found, self._found = self._found, None
        words = re.findall(r"\d+", found or "") or re.findall(r"\w+", found or "")
        is_told = not words or any(word.casefold() in answer.casefold() for word in words)
        return None if is_told else f"Answer again, and include the result: {found}"

    def watching(self, bash: Tool) -> Tool:
        profile = self._profile
        helps = (
            profile.preview_characters,
            profile.explains_errors,
            profile.checks_syntax,
            profile.checks_names,
            profile.asks_for_results,
        )
        return replace(bash, run=partial(self._run, bash)) if any(helps) else bash

    def _run(self, bash: Tool, arguments: JsonObject, context: ToolContext) -> ToolOutput:
        profile, command = self._profile, arguments["command"]
        before, is_whole = self._scan()
        if profile.checks_names and is_whole and (slip := self._requested.slip(command, before)):
            return ToolOutput(slip, is_error=True, details={CAN_RETRY: True})
        named = [name for name in before if is_named(name, command)][:MAX_PREVIEWS]
        contents = {name: self._content(name) for name in named}
        output = bash.run(arguments, context)
        after, is_still_whole = self._scan()
        changed = [name for name in after if after[name] != before.get(name)]
        # An editor such as sed writes a new file even when its pattern matched nothing.
        missed = [
            name
            for name in changed
            if contents.get(name)
            and after[name][-1] != before[name][-1]
            and contents[name] == self._content(name)
        ]
        notes, errors = [], []
        if profile.explains_errors and missed and missed == changed:
            errors = [_missed(command, missed[0], contents[missed[0]] or "")]
        elif profile.explains_errors and _searched_too_little(command, output, after):
            errors = ["Nothing found. To search the subfolders too: grep -r PATTERN ."]
        elif profile.preview_characters and is_whole and is_still_whole:
            notes = self._effects(before, after, changed) or _line_count(output)
        errors += filter(None, map(self._syntax_error, changed[:20] if profile.checks_syntax else ()))
        hints = self._hints(output.text, list(after)) if profile.explains_errors else []
        is_error = output.is_error or bool(errors)
        is_short = not is_error and len(output.text) <= MAX_RESULT_CHARACTERS and output.text != NO_OUTPUT
        self._found = None if self._found is None or after != before else output.text * is_short
        forgotten = (
            self._requested.forgotten(command, [*after, *self._unlisted])
            if profile.checks_names and is_still_whole and not is_error
            else ""
        )
        lines = (
            [output.text] * (output.text != NO_OUTPUT)
            + notes
            + errors
            + hints
            + [forgotten] * bool(forgotten)
        )
        # A silent failure, such as a search that found nothing, may well be the answer.
        details = output.details | {
            CAN_RETRY: bool(errors or forgotten) or (is_error and "\n" in output.text)
        }
        return replace(
            output, text=well_formed("\n".join(lines)) or NO_OUTPUT, is_error=is_error, details=details
        )

    def _scan(self) -> tuple[Stamps, bool]:
        """Nearest first, and whether that is everything."""
        stamps: Stamps = {}
        folders = deque([""])
        while folders and len(stamps) < MAX_ENTRIES:
            folder = folders.popleft()
            with suppress(OSError), os.scandir(self._project / folder) as found:
                entries = {each.name: each for each in islice(found, MAX_ENTRIES + 1)}
                names = [name for name in sorted(entries) if name[0] != "." and name not in _LEFT_OUT]
                names = self._readable(self._project / folder, names)
                self._unlisted.update(entries.keys() - set(names))
                for name in names:
                    facts = entries[name].stat(follow_symlinks=False)
                    if stat.S_ISDIR(facts.st_mode):
                        folders.append(f"{folder}{name}/")
                        stamps[folders[-1]] = ()
                    else:
                        stamps[folder + name] = facts.st_ctime_ns, facts.st_size, facts.st_ino
        return stamps, not folders and len(stamps) < MAX_ENTRIES

    def _listing(self, names: list[str]) -> str:
        parents = {name.rstrip("/").rpartition("/")[0] + "/" for name in names}
        shown, room = [], self._profile.listing_characters or 200
        leaves = [name for name in names if name not in parents]
        for name in names:
            if (room := room - len(name) - 2) < 0:
                break
            shown.append(name)
        is_cut = len(shown) < len(names)
        quoted = [
            repr(name) if re.search(r"[^\w./-]", name) else name for name in (shown if is_cut else leaves)
        ]
        return f"Files: {', '.join([*quoted, *['…'] * is_cut]) or 'none'}"

    def _content(self, name: str) -> str | None:
        """A running command could swap the file for a link or a pipe."""
        path = self._project / name
        with suppress(OSError, UnicodeError):
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            with open(descriptor, "rb") as file:
                facts = os.fstat(descriptor)
                is_inside = path.resolve() == path and os.path.samestat(facts, path.stat())
                if is_inside and stat.S_ISREG(facts.st_mode) and facts.st_size <= MAX_READ_BYTES:
                    return (
                        None
                        if b"\0" in (content := file.read(MAX_READ_BYTES))
                        else content.decode("utf-8-sig")
                    )
        return None

    def _preview(self, name: str, verb: str = "") -> str:
        limit = self._profile.preview_characters
        if not limit or (text := self._content(name)) is None:
            return ""
        text = text.replace("\r\n", "\n").rstrip("\n")
        if len(text) <= limit:
            return f"{name} {verb}contains:\n{text}" if text else f"{name} is {verb}empty."
        start = text[: limit // 4]
        lines = counted(text.count("\n") + 1, "line")
        return f"{name} {verb}has {lines}, starting:\n{start.rpartition(chr(10))[0] or start}\n…"

    def _effects(self, before: Stamps, after: Stamps, changed: list[str]) -> list[str]:
        gone = [name for name in before if name not in after]
        notes = [f"Gone: {shorten(', '.join(gone), 200)}"] * bool(gone)
        notes += [self._preview(name, "now ") or f"Made {name}" for name in changed[:MAX_PREVIEWS]]
        notes += [f"{counted(len(changed) - MAX_PREVIEWS, 'more file')} changed."] * (
            len(changed) > MAX_PREVIEWS
        )
        return notes

    def _syntax_error(self, name: str) -> str:
        if not name.endswith((".py", ".json")) or not (text := self._content(name)):
            return ""
        try:
            ast.parse(text) if name.endswith(".py") else json.loads(text)
        except (SyntaxError, json.JSONDecodeError) as error:
            return f"{name} has a syntax error on line {error.lineno}: {error.msg}. Mend it."
        except (ValueError, RecursionError, MemoryError):
            pass  # Past the parser's limits, which says nothing about the file.
        return ""

    def _hints(self, output: str, names: list[str]) -> list[str]:
        if found := _NOT_FOUND.search(output):
            programs: set[str] = set()
            for folder in os.get_exec_path():
                with suppress(OSError):
                    programs.update(each for each in os.listdir(folder) if each.startswith(found[1]))
            if near := difflib.get_close_matches(found[1], programs, 1, 0.8):
                return [f"Use {near[0]} instead of {found[1]}."]
        if (found := _NO_FOLDER.search(output)) and not (self._project / found[1]).exists():
            return [f"The folder {found[1]} does not exist. To make it: mkdir -p {found[1]}"]
        return [self._listing(names)] if _NO_FILE.search(output) else []


def _searched_too_little(command: str, output: ToolOutput, present: Stamps) -> bool:
    is_shallow = re.fullmatch(r"grep (?!.*(?<!\S)-\w*[rR])[^|;&>]*\*[^|;&>]*", command[:1000]) is not None
    return (
        is_shallow
        and re.fullmatch(r"(grep: .*\n)*Exit code [12]", output.text) is not None
        and any("/" in name for name in present)
    )


def _missed(command: str, name: str, text: str) -> str:
    pattern = re.search(r"s([/|#])(.+?)\1", command[:1000])
    nearest = nearest_passage(text, pattern[2]) if pattern else None
    advice = f" Replace this, exactly as it is written: {shorten(nearest[1], 200)}" if nearest else ""
    return f"Nothing changed: that text is not in {name}.{advice}"


def _line_count(output: ToolOutput) -> list[str]:
    """A small model cannot count what it reads. Long output may have been cut."""
    count = output.text.count("\n") + 1
    return [f"({count} lines)"] if count > 2 and not output.is_error and "[… cut" not in output.text else []
