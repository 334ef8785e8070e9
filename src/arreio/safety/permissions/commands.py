"""Whether a shell command may run. Each of its parts is judged, and the strictest answer wins."""

import glob
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from arreio.core.text import shorten
from arreio.safety.permissions import programs
from arreio.safety.permissions.decision import ALLOW, Decision, by_rule, strictest
from arreio.safety.permissions.files import PLAN_MODE, Access, FileJudge, is_within
from arreio.safety.permissions.offers import command_prefix
from arreio.safety.permissions.rules import Rule
from arreio.safety.permissions.shell import Command, Script
from arreio.safety.permissions.words import ShellWord

MAX_FOLDERS = 16
MAX_GLOB_MATCHES = 1000
MAX_PATH_CHARACTERS = 4096


def changes_nothing(script: Script) -> bool:
    return not (script.obstacle or script.writes) and all(
        command.is_only_a_wrapper or _only_reads(command) for command in script.commands
    )


def only_changes_files(script: Script) -> bool:
    return not script.obstacle and all(
        each.words[0].text != "sleep" and (_only_reads(each) or programs.changed_arguments(each.words))
        for each in script.commands
    )


def _only_reads(command: Command) -> bool:
    return not command.sets_variables and programs.is_read_only(command.words)


class CommandJudge:
    """Weighs one parsed script against the rules, by the programs it runs and the paths it names."""

    def __init__(
        self, text: str, script: Script, folder: Path, rules: Sequence[Rule], files: FileJudge, confined: bool
    ) -> None:
        self._text = text.strip()
        self._script = script
        self._rules = [rule for rule in rules if rule.tool == "Bash"]
        self._files = files
        self._mode = files.mode
        self._confined = confined
        self._folders = self._possible_folders(folder)

    def judge(self) -> Decision:
        needs_no_rule = self._mode == "bypassPermissions" or (self._mode == "auto" and self._confined)
        return strictest([*self._restrictions(), *(() if needs_no_rule else self._permissions())])

    def targets(self) -> list[Path]:
        changed = [word for each in self._script.commands for word in programs.changed_arguments(each.words)]
        paths = (path for word in [*self._script.writes, *changed] for path in self._paths(word))
        return [Path(os.path.realpath(path)) for path in islice(paths, MAX_GLOB_MATCHES)]

    def _restrictions(self) -> Iterator[Decision]:
        """What holds in every mode."""
        script = self._script
        restricting = [rule for rule in self._rules if rule.restricts and rule.is_about_commands]
        yield from (by_rule(rule) for rule in restricting if rule.matches_command(self._text))
        path_rules = [rule for rule in self._files.rules if rule.restricts]
        unenforced = [rule for rule in path_rules if rule.effect == "ask" or not self._confined]
        if script.obstacle and (restricting or unenforced):
            yield Decision("ask", f"the rules cannot be checked, because {script.obstacle}", is_firm=True)
        for command in script.commands:
            forms = programs.spellings(command.words) | {command.written} if restricting else set()
            for rule in restricting:
                if any(map(rule.matches_command, forms)):
                    yield by_rule(rule)
                elif any(map(rule.could_match_command, forms)):
                    yield Decision("ask", f"it may match the rule {rule.written}", is_firm=True)
            if self._mode != "bypassPermissions":
                yield from self._history_at_risk(command)
        if not path_rules:
            return
        named = [word for command in script.commands for word in programs.path_arguments(command.words)]
        changed = [word for command in script.commands for word in programs.changed_arguments(command.words)]
        for word in [*script.reads, *named]:
            yield from (
                self._files.restriction("Read", each) for each in self._paths(word) if os.path.lexists(each)
            )
        for word in [*script.writes, *changed]:
            yield from (self._files.restriction("Edit", each) for each in self._paths(word))
        if any(rule.access == "Edit" for rule in path_rules) and not all(map(self._is_known, script.writes)):
            yield Decision("ask", "it writes to a path that is made at run time")

    def _history_at_risk(self, command: Command) -> Iterator[Decision]:
        repository = self._files.places.project / ".git"
        if os.path.basename(command.words[0].text) == "rm" and repository.is_dir():
            for word in programs.path_arguments(command.words):
                if any(repository.is_relative_to(os.path.realpath(path)) for path in self._paths(word)):
                    yield Decision("ask", "it would delete the git history")

    def _permissions(self) -> Iterator[Decision]:
        script = self._script
        allowing = [rule for rule in self._rules if not rule.restricts]
        if self._mode == "plan":
            allowing = []
            if not changes_nothing(script):
                yield PLAN_MODE
        is_all_allowed = any(not rule.specifier for rule in allowing)
        is_exactly_allowed = any(rule.specifier == self._text for rule in allowing)
        if script.obstacle and not (is_all_allowed or is_exactly_allowed):
            yield Decision("ask", f"it cannot be analysed, because {script.obstacle}")
        for word in script.writes:
            yield self._on_path("Edit", word, is_all_allowed or is_exactly_allowed)
        if is_all_allowed or is_exactly_allowed:
            return
        if not self._confined:
            yield from (self._on_path("Read", word) for word in script.reads)
        for command in script.commands:
            # With its variables, a command matches only as written.
            forms = (
                {" ".join(word.spelled for word in command.words)} if not command.sets_variables else set()
            )
            is_allowed = any(
                rule.matches_command(form) for rule in allowing for form in {*forms, command.written} if form
            )
            if not (command.is_only_a_wrapper or is_allowed):
                yield self._without_a_rule(command)

    def _without_a_rule(self, command: Command) -> Decision:
        words = command.words
        paths = programs.path_arguments(words)
        spelled = " ".join(word.spelled for word in words)
        exact = command.written if command.sets_variables else spelled
        # A star in the command would be a wildcard in the rule, and allow more than was seen.
        always = (f"Bash({exact})",) if exact and "*" not in exact and words[0].text != "((" else ()
        if not command.sets_variables and (prefix := command_prefix(words)):
            always = (f"Bash({prefix} *)",)
        ask = Decision("ask", f"no rule allows `{shorten(exact or spelled, 80)}`", always)
        if _only_reads(command):
            is_safe = self._confined or (
                self._stays_in_sight(words) and all(self._on_path("Read", each) == ALLOW for each in paths)
            )
            return ALLOW if is_safe else ask
        is_plain = all(each.is_known and (each.text in ("-p", "-f") or each in paths) for each in words[1:])
        if (
            self._mode == "acceptEdits"
            and words[0].text in programs.SIMPLE_EDITS
            and not command.sets_variables
        ):
            # A file that is moved into a folder keeps its name, and that may be a protected one.
            landed = [ShellWord(f"{paths[-1].text}/{os.path.basename(each.text)}") for each in paths[:-1]]
            if is_plain and all(self._on_path("Edit", each) == ALLOW for each in [*paths, *landed]):
                return ALLOW
        return ask

    def _stays_in_sight(self, words: Sequence[ShellWord]) -> bool:
        """Without a sandbox, nothing hides denied files from a program that walks folders."""
        if words[0].text == "git" and len(self._folders) != 1:  # Another repository's config runs programs.
            return False
        if not programs.reads_whole_folders(words):
            return True
        places = self._files.places
        reached = [
            *self._folders,
            *(path for word in programs.path_arguments(words) for path in self._paths(word)),
        ]
        follows_links = any(word.text.startswith("-") and {"R", "L"} & set(word.text) for word in words)
        return (
            not follows_links
            and not any(rule.restricts and rule.access == "Read" for rule in self._files.rules)
            and not any(is_within(secret, places.writable) for secret in places.secret)
            and all(is_within(Path(os.path.realpath(path)), places.writable) for path in reached)
        )

    def _on_path(self, access: Access, word: ShellWord, is_allowed: bool = False) -> Decision:
        if not self._is_known(word):
            return ALLOW if is_allowed else Decision("ask", "it uses a path that is made at run time")
        return strictest(self._files.judge(access, path, is_allowed) for path in self._paths(word))

    def _is_known(self, word: ShellWord) -> bool:
        has_start = bool(self._folders) or word.text.startswith("/")
        return has_start and (
            word.is_known or (word.glob is not None and len(self._paths(word)) < MAX_GLOB_MATCHES)
        )

    def _paths(self, word: ShellWord) -> list[Path]:
        """Every path that the word is known to be able to mean."""
        paths: list[Path] = []
        for folder in [Path("/")] if word.text.startswith("/") else self._folders:
            if word.glob is not None:
                found = islice(glob.iglob(word.glob, root_dir=folder), MAX_GLOB_MATCHES)
                paths += [folder / each for each in found] or [folder / word.glob]
            elif word.is_known and 0 < len(word.text) <= MAX_PATH_CHARACTERS:
                paths.append(folder / word.text)
        return paths

    def _possible_folders(self, start: Path) -> list[Path]:
        """Any `cd` may or may not have happened by a given point. Empty if there is no telling."""
        folders = [start]
        for command in self._script.commands:
            name, *rest = command.words
            if name.text in ("cd", "pushd", "popd"):
                is_plain = len(rest) == 1 and rest[0].is_known and not rest[0].text.startswith(("-", "+"))
                if not is_plain or command.may_repeat or len(folders) > MAX_FOLDERS:
                    return []
                folders = list({*folders, *(Path(os.path.normpath(each / rest[0].text)) for each in folders)})
        return folders
