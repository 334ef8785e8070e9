"""Git's everyday commands, picked by the words of a request and filled with the repository's own names.

A small model knows little of git, but it can copy a command that it is shown.
"""

import re
import shlex
from collections.abc import Sequence

from msgspec import Struct

from arreio.extensions.file_names import is_named, meant
from arreio.finding.words import plain, quoted_texts

COMMIT_AS_A_VERB = (
    r"(^|[,.;:] |\b(and|then|please|you|to|just|now|git|it|new|a|e|um|depois|pode|fa[zc]\w* o) )"
    r"comm?it(a|ar|e)?\b"
)
_UNDO = r"\b(undo|desfa\w+|take back|cancel\w*)\b"
_RESTORE = rf"{_UNDO}|\b(rest[oa]u?r|recover|recuper|discard|descart|revert|reset|throw|volt|back\b)"
_FROM_A_REVISION = "git restore --source {revision} {paths}"
_STASH = r"\bstash|\b(set|put) .*aside"
_LAST_COMMIT = r"\b(last|latest|previous|ultimo|that) commit"
_REMOVE = r"\b(delete|remove|drop|get rid|apag\w+|delet\w+|remov\w+|exclu\w+)"
_NEW_BRANCH = r".*\b(create|new|make|start|cri\w+|nov[oa]|abr\w+) .*branch|.*branch off"
_STAYS = r"\b(stay|(n.t|not|without) (switch|check)|fica|sem (mudar|trocar))"
_WITH_NEW_FILES = re.compile(r"(?i)\b(untracked|new|everything|all|includ\w+|tudo|nov[oa]s?|inclu\w+)\b")
_MESSAGE = re.compile(r"(?i)\b(?:message|mensagem|msg):\s*(.+)")


class Hint(Struct, frozen=True):
    """It is shown if the request matches `cue`, and has a value for each of the command's fields."""

    cue: str
    command: str
    is_final: bool = False
    """Its words would also cue the hints after it, wrongly."""


HINTS = (
    Hint(
        r"\bunstag(e|ing)\b|\btir\w+ .*\b(stag|index)",
        "git restore --staged {files}",
        True,
    ),
    Hint(r"\buntrack|stop tracking|par\w+ de (rastrear|versionar)", "git rm -r --cached {paths}", True),
    Hint(
        rf"\bamend|\breword|(?=.*{_LAST_COMMIT}).*(message|mensagem)", "git commit --amend -m {message}", True
    ),
    Hint(
        rf"\bamend|\b(add|inclu|adicion)\w* .*{_LAST_COMMIT}",
        "git add {files_or_all} && git commit --amend --no-edit",
        True,
    ),
    Hint(
        r"\bunstash|\bpop\b|\b(back|restor\w*|apply|recuper\w+|volt\w+)\b.*stash|stash.* back",
        "git stash pop",
        True,
    ),
    Hint(rf"(?=.*\b(was|were|from|version|estava|era|versao)\b).*({_RESTORE})", _FROM_A_REVISION, True),
    Hint(_RESTORE, "git restore {files}", True),
    Hint(r"\brevert", "git revert --no-edit {commit}", True),
    Hint(
        r"cherry|\bcommit (of|from|on|d[aoe]) .*\b(here|too|onto|aqui|tambem)",
        "git cherry-pick {branch}",
        True,
    ),
    Hint(r"cherry", "git cherry-pick {commit}", True),
    Hint(rf"{_UNDO}.*commit|\buncommit\b", "git reset --soft HEAD~1", True),
    Hint(rf"\brevert.*{_LAST_COMMIT}", "git revert --no-edit HEAD", True),
    Hint(rf"(?=.*\btag).*{_REMOVE}", "git tag -d {tag}", True),
    Hint(rf"(?=.*branch).*{_REMOVE}", "git branch -d {branch}", True),
    Hint(r"\b(rename|renome\w+) .*branch", "git branch -m {new_name}", True),
    Hint(_STASH, "git stash{stash_options}"),
    Hint(r"\b(merg|mescl|junt)", "git merge {branch}", True),
    Hint(_NEW_BRANCH, "git switch -c {new_name} {revision}", True),
    Hint(rf"(?=.*{_STAYS})({_NEW_BRANCH})", "git branch {new_name}", True),
    Hint(_NEW_BRANCH, "git switch -c {new_name}"),
    Hint(r"\btag\b", "git tag {new_name} {commit}", True),
    Hint(r"\b(switch|check ?out|go|move|mud\w+|troc\w+|volt\w+|vai)\b", "git switch {branch}"),
    Hint(r"\bstage\b", "git add {files_or_all}"),
    Hint(
        COMMIT_AS_A_VERB,
        "git add {files_or_all} && git commit -m {any_message}",
    ),
    Hint(r"\btag\b.*\b(message|mensagem)|annotated|anotada", "git tag -a {new_name} -m {message}", True),
    Hint(r"\btag\b", "git tag {new_name}"),
)


def hints_for(
    request: str,
    changed: Sequence[str],
    branches: Sequence[str],
    files: Sequence[str],
    commit: str = "",
    tags: Sequence[str] = (),
) -> list[str]:
    """`branches` are those that are not checked out. `commit` is the one that the request describes."""
    quoted = quoted_texts(request)
    bare = request
    for text in quoted:
        bare = bare.replace(text, "") if " " in text else bare
    message = _MESSAGE.search(request)
    said = max(quoted, key=len, default=message[1].strip() if message else "")
    bare = bare.replace(said, "") if " " in said else bare
    chosen = _wanted(bare, changed)
    tag = shlex.join([each for each in tags if is_named(each, bare)][:1])
    stash_options = " -u" * bool(_WITH_NEW_FILES.search(bare)) + f" -m {shlex.quote(said)}" * bool(said)
    values = {
        "files": shlex.join(chosen),
        "files_or_all": shlex.join(chosen) or "-A",
        "paths": shlex.join(each for each in files if is_named(each, bare)),
        "branch": shlex.join(_wanted(bare, branches)[:1]),
        "commit": commit,
        "tag": tag,
        "revision": tag or commit,
        "stash_options": f" push{stash_options}" if stash_options else " ",
        "message": shlex.quote(said) if said else "",
        "any_message": shlex.quote(said) if said else '"MESSAGE"',
        "new_name": _new_name(bare, [*branches, *changed, *tags]),
    }
    words, found = plain(bare).lower(), []
    for hint in HINTS:
        if re.search(hint.cue, words) and all(
            values[each] for each in re.findall(r"\{(\w+)\}", hint.command)
        ):
            found.append(hint.command.format_map(values).rstrip())
            if hint.is_final:
                break
    return found


def _wanted(request: str, names: Sequence[str]) -> list[str]:
    """Those that it means, and not those that it spares."""
    wanted, *spared = re.split(r"(?i)\b(?:except|but not|leave|keep|menos|exceto|deix\w+|mant\w+)\b", request)
    folders = tuple(re.findall(r"(?<![\w./-])[\w./-]+/(?![\w.*-])", wanted))
    if inside := [each for each in names if each.startswith(folders)]:
        return inside
    if spared and not meant(wanted, names) and (left := meant(" ".join(spared), names)):
        return [each for each in names if each not in left]
    return meant(wanted, names)


def _new_name(request: str, known: Sequence[str]) -> str:
    """One that is introduced as a name, or that no language has as a word."""
    introduced = re.findall(r"(?i)\b(?:called|named|chamad[oa]|nome)\s+[`'\"]?([\w./-]*\w)", request)
    unusual = re.findall(r"(?<![\w./-])\w+(?:[./-]\w+)+|\bv\d+\b", request)
    return next((each for each in (*introduced, *unusual) if each not in known), "NAME")
