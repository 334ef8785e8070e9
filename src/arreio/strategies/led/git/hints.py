"""Git's everyday commands, picked by the words of a request and filled with the repository's own names."""

import re
from collections.abc import Iterator

from arreio.finding.words import quoted_texts
from arreio.strategies.led.git.slots import Slots, message_in
from arreio.strategies.led.git.state import GitState

COMMIT_AS_A_VERB = (
    r"(^|[,.;:] |\b(and|then|please|you|to|just|now|git|it|new|a|e|um|depois|pode|fa[zc]\w* o) )"
    r"comm?it(a|ar|e|e?ie)?\b|\bcheck (\w+ ){0,2}in\b"
)
_UNDO = r"\b(undo|desfa\w+|take back|cancel\w*|roll ?back)\b"
_DISCARD = r"\b(discard|descart|throw|toss|scrap|jog\w+ (\w+ ){0,4}fora)"
_RESTORE = rf"{_UNDO}|{_DISCARD}|\b(rest[oa]u?r|recover|recuper|revert|reset|volt|back\b)"
_REMOVE = r"\b(delete|remove|drop|get rid|clean|apag\w+|delet\w+|remov\w+|exclu\w+)"
_LAST_COMMIT = r"\b(last|latest|previous|recent|ultimos?|that) (\w+ )?commit|commit i just"
_KEEPS = r"\b(keep|leav|mant|sem perder|(without|n.t) los|preserv|deix)"
_FOR_GOOD = r"\b(completely|entirely|for good|hard|(and|with) (all )?(its|the) changes|de vez|junto com)"
_IS_SHARED = (
    r"(?<!not )(?<!n.t )\b(already (been )?pushed|(no|without) rewrit|sem reescrever|ja (foi|fiz|dei) )"
)
_REVERT = rf"\brevert|{_UNDO}.*{_IS_SHARED}|{_IS_SHARED}.*{_UNDO}"
_STASH = r"\bstash|\b(set|put) .*aside|\bshelve|\bguard\w+"
_NEW_BRANCH = r"\b(create|new|make|start|open|fresh|cri\w+|nov[oa]|abr\w+) .*branch|branch (off|nov[oa])"
_STAYS = r"\b(stay|remain|keep me|(n.t|not|without) (switch|check|mov)|continu\w+ n|sem (mudar|trocar|sair))"
_MERGE = r"\b(merg(e|ear|eia)\b|mescl[ae]|junt[ae]|up to date with)"
_PICK = r"cherry|\bcommit (of|from|on|d[aoe]) .*\b(here|too|onto|aqui|tambem)"
_UNTRACK = r"\buntrack\b|stop tracking|par\w+ de (rastrear|versionar)|\bout of git"
_NEXT_STEP = re.compile(
    r"(?i)(?:[,.;]? (?:and then|and|then|after that|e depois|e|depois|aí),?|,) (?:just |já |also )?"
    r"(?=(?:commit|merge|delete|remove|drop|tag|switch|check ?out|stash|stage|create|make|start|go|pop|push"
    r"|apag|mescl|cri[ae]|mud[ae]|volt[ae]|vai|troc|fa[zç]a? (?:o|um))[aer]{0,2}\b)"
)
_ORDER = re.compile(r"(?:please |can you |git )*(commit|stash|tag|merge) ")
_SLOT = re.compile(r"\{(\w+)\}")

HINTS = (
    # Each is the cues that the request must all have, and a command. The first whose slots fill is taken.
    ((r"\b(abort|cancel)", r"\bmerge"), "git merge --abort"),
    (
        (r"\bunstag(e|ing)\b|\b(tir\w+|take|remov\w+) .*\b(stag|index)",),
        "git restore --staged {staged_files}",
    ),
    ((_UNTRACK,), "git rm -r --cached {paths}"),
    (
        (r"\b(squash|combin|junt)", r"commits"),
        "git reset --soft HEAD~{several} && git commit -m {any_message}",
    ),
    (
        (rf"\bamend|\breword|{_LAST_COMMIT}", r"amend|reword|message|mensagem|say"),
        "git commit --amend -m {message}",
    ),
    (
        (
            rf"\bamend|\b(add|inclu|adicion|forg[eo]t|esquec|fold|put|coloc)\w* .*({_LAST_COMMIT})",
            r"^(?!.*\b(tag|back|was|volt\w+|estava)\b)",
        ),
        "git add {files_or_all} && git commit --amend --no-edit",
    ),
    (
        (r"stash", r"\b(apply|aplic)|\b(keep|leave|mant\w+) (it|a copy|ele) (in|on|no)\b"),
        "git stash apply {stash}",
    ),
    (
        (r"^(?!stash (?!pop)).*stash", r"\bunstash|\b(pop|back|restor\w*|recuper\w+|volt\w+)\b"),
        "git stash pop {stash}",
    ),
    ((rf"({_REMOVE}|{_DISCARD}) (\w+ ){{0,4}}stash",), "git stash drop {stash}"),
    (
        (_RESTORE, r"\b(was|were|from|version|as (in|at|of)|to v|estava|era|versao)"),
        "git restore --source {revision} {paths}",
    ),
    (
        (r"\b(grab|take|copy|get|bring|peg\w+|tra[zg]\w*|copi\w+)", r"\b(from|d[ao])\b"),
        "git restore --source {named_branch} {paths}",
    ),
    ((_RESTORE, r"^(?!.*\b(undo|revert|desfa\w+) (\w+ ){0,3}commit)"), "git restore {edited_files}"),
    ((_RESTORE, r"\b(delet|remov|apag|exclu|lost|gone|sumiu)"), "git restore --source {lost_file}"),
    ((_REVERT,), "git revert --no-edit HEAD~{several}..HEAD"),
    ((_REVERT, _LAST_COMMIT), "git revert --no-edit HEAD"),
    ((rf"\brevert|{_UNDO}", r"^(?!.*(last|ultimo) commit)"), "git revert --no-edit {commit}"),
    ((_PICK, rf"^(?!.*({_LAST_COMMIT}))"), "git cherry-pick {commit}"),
    ((_PICK,), "git cherry-pick {branch}"),
    ((_LAST_COMMIT, rf"^(?!.*{_KEEPS})", rf"{_DISCARD}|{_FOR_GOOD}"), "git reset --keep HEAD~{count}"),
    ((rf"{_UNDO}.*commit|\buncommit\b", r"\bunstaged|fora do stage"), "git reset HEAD~{count}"),
    ((rf"{_UNDO}.*commit|\buncommit\b",), "git reset --soft HEAD~{count}"),
    ((r"\btag", _REMOVE), "git tag -d {tag}"),
    (
        (
            r"branch",
            _REMOVE,
            r"\b(force|anyway|unmerged|(never|not|n.t)( been)? merged|abandon|mesmo (sem|que|nao))",
        ),
        "git branch -D {spent_branches}",
    ),
    (
        (rf"{_REMOVE}.*(branch|\bit\b|\bela\b)|branch.*{_REMOVE}", r"^(?!.*\S\.\w)"),
        "git branch -d {spent_branches}",
    ),
    ((rf"{_REMOVE}|{_DISCARD}", r"untracked|nao rastread"), "git clean -fd {new_files}"),
    ((r"\b(rename|renome\w+) .*branch",), "git branch -m {named_branch} {new_name}"),
    ((r"\b(rename|renome\w+) .*branch",), "git branch -m {new_name}"),
    ((r"\b(rename|renome\w+|move|mov[ae]|mv)\b",), "git mv {from_to}"),
    ((rf"{_REMOVE}|\brm\b", r"\b(git|repo\w*)\b", _KEEPS), "git rm -r --cached {paths}"),
    ((rf"{_REMOVE}|\brm\b", r"\b(git|repo\w*)\b", rf"^(?!.*({COMMIT_AS_A_VERB}))"), "git rm {one_file}"),
    ((_STASH,), "git stash {stash_options}"),
    ((r"\brebas",), "git rebase {branch}"),
    ((_MERGE,), "git switch {target} && git merge {merge_options} {source}"),
    ((_MERGE,), "git merge {merge_options} {source}"),
    ((_NEW_BRANCH, _STAYS), "git branch {new_name} {start}"),
    ((_NEW_BRANCH,), "git switch -c {new_name} {start}"),
    ((r"\btag\b", r"message|mensagem|annotated|anotada"), "git tag -a {new_name} -m {message}"),
    ((r"\btag\b",), "git tag {new_name} {commit}"),
    ((r"\btag\b",), "git tag {new_name}"),
    ((COMMIT_AS_A_VERB,), "git commit {only_staged}-m {any_message}"),
    ((COMMIT_AS_A_VERB,), "git add {files_or_all} && git commit -m {any_message} {apart}"),
    ((r"\bstage\b|\bgit add\b|\btrack\b",), "git add {files_or_all}"),
    (
        (r"\b(switch|check ?out|go|move|jump|hop|(put|take|get) me|mud\w+|troc\w+|volt\w+|vai|entr\w+)\b",),
        "git switch {branch}",
    ),
    ((r"\b(previous|anterior|was on before)\b", "branch"), "git switch -"),
    ((r"^push\b",), "git push"),
)


def hints_for(request: str, repository: GitState) -> list[str]:
    """A command for each step. Words that fit none are background to the next step."""
    found: list[str] = []
    current, step = repository.branch, ""
    parts = list(_steps(request))
    for at, part in enumerate(parts, 1):
        step = f"{step} {part}".strip()
        slots = Slots(step, request, repository, current)
        command = next(_fitting(slots), "")
        if command and ("NAME" not in command or at == len(parts)):
            if found and found[-1].startswith(("git add", "git rm", "git mv", "git merge --squash")):
                command = command.removeprefix("git add -A && ")  # That step chose what goes in.
            found.append(command)
            current, step = [current, *re.findall(r"git switch (?:-c )?(\S+)", command)][-1], ""
    return found


def _steps(request: str) -> Iterator[str]:
    masked = request
    for text in filter(None, (*quoted_texts(request), message_in(request))):
        masked = masked.replace(text, "_" * len(text))
    start = 0
    for gap in _NEXT_STEP.finditer(masked):
        yield request[start : gap.start()]
        start = gap.end()
    yield request[start:]


def _fitting(slots: Slots) -> Iterator[str]:
    """If a step opens with an order, the words of its reasons cue nothing else."""
    order = _ORDER.match(slots.words)
    for cues, command in HINTS:
        is_cued = all(re.search(cue, slots.words) for cue in cues) and (not order or order[1] in command)
        if is_cued and all(slots[each] for each in _SLOT.findall(command)):
            yield _SLOT.sub(lambda slot: slots[slot[1]].strip(), command).strip()
