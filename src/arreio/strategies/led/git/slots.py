"""The values that one step of a request gives for a git command, each ready for the shell."""

import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cached_property

from arreio.extensions.file_names import is_named, meant
from arreio.finding.words import FILLERS, plain, quoted_texts
from arreio.strategies.led.git.references import (
    commit_meant,
    files_meant,
    files_spared,
    last_few,
    named_in_order,
    standing_out,
)
from arreio.strategies.led.git.state import GitState

NOTHING = " "
"""The value of a slot that is rightly empty."""
UNKNOWN_MESSAGE = '"MESSAGE"'

_MESSAGE = re.compile(
    r"(?i)\b(?:(?:message|mensagem|msg)(?::| is| should (?:be|say)|(?<=with the message)|(?<=with message)"
    r"|(?<=com a mensagem))|call it|-m) +(?![\"'`“])(.+?)\.?$"
)
_DENIED = re.compile(
    r"(n.t|\bnot|\bnever|\bwithout|\bsem|\bnao) (?=(delet|remov|drop|merg|commit|stash|revert|reset|tag|apag"
    r"|mescl|rebas|amend|squash|stag|discard)(e|[tg]?ing|[ae]r|a|ue)?\b)"
)
_EVERYTHING = re.compile(
    r"\b(everything|tudo|it all|all of it|all (of )?(my |the |our )?(\w+ )?(work|changes|edits)"
    r"|todas as (minhas )?(mudanc|alterac))"
)
_ONLY = re.compile(r"\b((just|only) (the|my|that|\S+\.\w)|so (d?[oa]s?|n[oa]s?|com)\b|apenas|somente)")
_NEW_FILES = re.compile(r"\b(untracked|new (\w+ )?(files?|ones?)|nov[oa]s?|nao rastread|n.t added)")
_NO_NEW_FILES = re.compile(
    r"\b((only|just) (the )?(\w+ )?tracked|already track|ja (sao |estao )?(rastread|versionad)"
    r"|(not|leave|without|except|skip|sem|deix\w+|menos) (\w+ ){0,3}"
    r"(untracked|new files?|nao rastread|novos))"
)
_STAGED = re.compile(r"\b(staged|already added|no stage|na staging|no index)\b")
_INTO = re.compile(
    r"(?i)\b(?:into|onto|to|na|no|em|pra|pro|para)(?: the| [ao])?(?: branch)? [`'\"]?([\w./-]*\w)"
)
_INTRODUCED = re.compile(r"(?i)\b(?:called|named|(?:call|name) it|chamad[oa]|nome)\s+[`'\"]?([\w./-]*\w)")
_AFTER_ITS_KIND = re.compile(r"(?i)\b(?:branch|tag(?: it| this)?(?: as)?|as|como):? [`'\"]?([\w./-]*\w)")
_BEFORE_ITS_KIND = re.compile(r"(?i)\b(\w+)[`'\"]? (?:branch|tag)\b")
_UNUSUAL = re.compile(r"(?<![\w./-])\w+(?:[./-]\w+)+|\bv\d+\b")
_NO_NAME = FILLERS | {"new", "nova", "novo", "off", "based", "starting", "create", "annotated", "anotada"}


class Slots:
    """Each slot is a method of that name. An empty value means that the request gives none."""

    def __init__(self, step: str, whole: str, repository: GitState, current: str) -> None:
        """`current` is the branch that the steps before this one leave checked out."""
        self._step, self._repository, self._current = step, repository, current
        self._said = message_in(step)
        self._whole = whole
        self._values: dict[str, str] = {}
        self._bare = without_messages(step)
        self.words = _DENIED.sub(r"\1_", plain(self._bare).lower())
        """A verb that is denied is joined to its denial, so that it cues nothing."""

    def __getitem__(self, slot: str) -> str:
        """Once, since some slots ask git."""
        if slot not in self._values:
            self._values[slot] = getattr(self, slot)()
        return self._values[slot]

    def files(self) -> str:
        """Changed ones."""
        return _paths(self._chosen(list(self._repository.changes)))

    def files_or_all(self) -> str:
        if _NO_NEW_FILES.search(self.words):
            return "-u"
        return self.files() or ("" if _ONLY.search(self.words) else "-A")

    def staged_files(self) -> str:
        return _paths(self._chosen(self._repository.staged)) or "."

    def edited_files(self) -> str:
        """With the options that discarding their changes needs."""
        repository = self._repository
        edited = [each for each in repository.changes if each not in repository.untracked]
        chosen = self._chosen(edited) or (edited if _EVERYTHING.search(self.words) else [])
        options = "--staged --worktree " if set(chosen) & set(repository.staged) else ""
        return options + _paths(chosen)

    def new_files(self) -> str:
        untracked = self._repository.untracked
        return _paths(self._chosen(untracked) or untracked)

    def paths(self) -> str:
        """Files or folders that it spells out."""
        folders = {each.rpartition("/")[0] for each in self._repository.files if "/" in each}
        return _paths(self._named or sorted(each for each in folders if is_named(each, self._bare))[:1])

    def one_file(self) -> str:
        """One that it names, or else describes."""
        return _paths(self._named or filter(None, [standing_out(self._whole, self._repository.files)]))

    def from_to(self) -> str:
        """A file, and the place that it is to move to."""
        old = next(iter(self._named), "")
        places = [each for each in _INTO.findall(self._bare) if re.search(r"[./]", each)]
        if not old or not places:
            return ""
        folder = old.rpartition("/")[0]
        return _paths([old, places[-1] if "/" in places[-1] or not folder else f"{folder}/{places[-1]}"])

    def lost_file(self) -> str:
        """One that an earlier commit deleted, after the revision that still has it."""
        for path in meant(self._bare, self._repository.deleted_files)[:1]:
            for commit in self._repository.lines_of("log", "-1", "--format=- %h", "--", path):
                return f"{commit}^ {_paths([path])}"
        return ""

    def only_staged(self) -> str:
        """A commit takes what is staged and no more, unless the request asks for more."""
        wants_more = self.files() or _EVERYTHING.search(self.words) or "my changes" in self.words
        return NOTHING if self._repository.staged and (_STAGED.search(self.words) or not wants_more) else ""

    def apart(self) -> str:
        """What keeps other staged files out of a commit."""
        chosen = self._chosen(list(self._repository.changes))
        return _paths(chosen) if set(self._repository.staged) - set(chosen) and chosen else NOTHING

    def stash_options(self) -> str:
        untracked = self._repository.untracked
        chosen = self._chosen(list(self._repository.changes), by_name=not _ONLY.search(self.words))
        takes_new = (
            _EVERYTHING.search(self.words) or _NEW_FILES.search(self.words) or {*chosen} & {*untracked}
        )
        options = ["-u"] if untracked and takes_new and not _NO_NEW_FILES.search(self.words) else []
        options += ["-m", self._said] if self._said else []
        return f"{shlex.join(['push', *options])} {_paths(chosen)}" if options or chosen else NOTHING

    def stash(self) -> str:
        stashes = self._repository.stashes
        wants_the_oldest = re.search(r"\b(old(er|est)|mais antig)", self.words)
        found = standing_out(self._step, stashes) or (stashes[-1] if stashes and wants_the_oldest else "")
        return (
            shlex.quote(found.partition(" ")[0]) if found and found != stashes[0] else NOTHING * bool(stashes)
        )

    def branch(self) -> str:
        return shlex.join(self._branches(self._bare)[:1])

    def named_branch(self) -> str:
        return shlex.join(named_in_order(self._bare, self._others())[:1])

    def spent_branches(self) -> str:
        """The step may only point at one that an earlier step named."""
        named = named_in_order(self._bare, self._others())
        says_merged = re.search(r"(?<!n.t been )(?<!not )(?<!never )\bmerged\b|mesclad|mergead", self.words)
        if says_merged and not named and "branches" in self.words:
            merged = self._repository.branches("--merged")
            return shlex.join(each for each in merged if each not in ("main", "master", "develop"))
        whole = without_messages(self._whole)
        found = named or named_in_order(whole, self._others())
        if not found and "branch" in whole.lower():
            found = self._branches(whole)
        return shlex.join(each for each in found if each not in ("main", "master"))

    def target(self) -> str:
        """The branch to merge into, if it is not the current one."""
        return shlex.join([each for each in _INTO.findall(self._bare) if each in self._others()][-1:])

    def source(self) -> str:
        """The branch to merge."""
        target = "".join(shlex.split(self.target()))
        found = self._branches(self._bare, but=target)
        started_on = self._repository.branch
        return shlex.join(found[:1] or [started_on] * (started_on != (target or self._current)))

    def merge_options(self) -> str:
        if "squash" in self.words:
            return "--squash"
        keeps_a_commit = re.search(
            r"no.ff|(no|without|sem|n.t) (\w+ )?fast|merge commit|commit de merge", self.words
        )
        message = f"-m {self.message()}" if self._said else "--no-edit"
        return f"--no-ff {message}" if keeps_a_commit else message

    def commit(self) -> str:
        return commit_meant(self._step, self._repository)

    def tag(self) -> str:
        is_likely = re.search(r"\btag|\d", self.words)
        return shlex.join(named_in_order(self._bare, self._repository.tags)[:1]) if is_likely else ""

    def revision(self) -> str:
        return self.tag() or self.commit() or self.named_branch()

    def start(self) -> str:
        """Where a new branch begins."""
        says_where = re.search(r"\b(from|off|based|at|partir|base|d[aeo])\b", self.words)
        return (self.revision() if says_where else "") or NOTHING

    def count(self) -> str:
        return str(last_few(self._step) or 1)

    def several(self) -> str:
        return self.count() if last_few(self._step) > 1 else ""

    def message(self) -> str:
        return shlex.quote(self._said) if self._said else ""

    def any_message(self) -> str:
        said = self._said or message_in(self._whole)
        is_a_name = re.search(rf"(?i)(branch|tag|called|named|chamad[oa]) .{re.escape(said)}", self._whole)
        is_a_file = any(is_named(each, said) for each in self._repository.changes) and " " not in said
        return shlex.quote(said) if said and not is_a_name and not is_a_file else UNKNOWN_MESSAGE

    def new_name(self) -> str:
        """One that is introduced as a name, or that no language has as a word."""
        repository, bare = self._repository, self._bare
        known = {repository.branch, *repository.other_branches, *repository.tags, *repository.files}
        unusual = [each for each in _UNUSUAL.findall(bare) if not each.endswith(("-pick", "-out"))]
        after = _AFTER_ITS_KIND.findall(bare)
        names = [*_INTRODUCED.findall(bare), *(each for each in after if each in unusual), *unusual, *after]
        names += _BEFORE_ITS_KIND.findall(bare)
        return next((each for each in names if each not in known and each.lower() not in _NO_NAME), "NAME")

    @cached_property
    def _named(self) -> list[str]:
        return [each for each in self._repository.files if is_named(each, self._bare)]

    def _chosen(self, names: Sequence[str], by_name: bool = False) -> list[str]:
        """Empty if it means them all."""
        spared = files_spared(self._bare, names)
        if _EVERYTHING.search(self.words):
            return [each for each in names if spared and each not in spared]
        chosen = files_meant(self._bare, names)
        if by_name and not spared:
            return [each for each in chosen if is_named(each, self._bare)]
        if not chosen and _NEW_FILES.search(self.words) and _ONLY.search(self.words):
            return [each for each in names if each in self._repository.untracked]
        return chosen

    def _others(self) -> list[str]:
        everyone = [self._repository.branch, *self._repository.other_branches]
        return [each for each in everyone if each != self._current]

    def _branches(self, text: str, but: str = "") -> list[str]:
        others = [each for each in self._others() if each != but]
        return named_in_order(text, others) or list(filter(None, [standing_out(text, others)]))


def _paths(names: Iterable[str]) -> str:
    """Git would take a name that starts with a dash for an option."""
    return shlex.join(f"./{each}" if each.startswith("-") else each for each in names)


def message_in(request: str) -> str:
    unquoted = _MESSAGE.search(request)
    return max(quoted_texts(request), key=len, default=unquoted[1].strip() if unquoted else "")


def without_messages(request: str) -> str:
    """Their words would pass for orders and names. One word in quotes may be a name."""
    for text in (*quoted_texts(request), message_in(request)):
        request = request.replace(text, "") if " " in text else request
    return request
