"""A question about git. Code gathers the facts, since a model's own commands seldom show them."""

import re
from collections import Counter

from arreio.core.question import Question
from arreio.extensions.file_names import is_named
from arreio.finding.search import STRONG, named_files
from arreio.finding.words import asks_about_a_change, plain, stems, telling_stems
from arreio.safety.checks.patterns import is_test
from arreio.strategies.led.git.references import commit_meant, last_few, named_in_order, standing_out
from arreio.strategies.led.git.state import COMMITS_SEARCHED, MAX_LISTED, GitState
from arreio.strategies.led.workbench import Workbench

ANSWERING = "Answer the question from the facts shown, in one sentence."
COMMITS_SHOWN = 6
COMMITS_COUNTED = 500
LOG_FORMAT = '--format=- "%s", by %an on %as (%h)'
_MAIN = ("main", "master")
_HOW_MANY = r"\b(how many|number of|count|quant[oa]s)\b"
_FILES = r"\b(files?|arquivos?)\b"
_THE_LAST_COMMIT = r"(la(te)?st|recent|ultimo) commit( message)?([,?]|$| (say|do|made|was|e quem))"
_NOT = r"(n.t|\bnot|\bnao|\bun|\byet|\bfalta\w*|\bsem) ?"


def answer(bench: Workbench, repository: GitState) -> str:
    """A fact that fits the question is the answer as it stands, since a model drops items from a list."""
    history = _History(bench, repository)
    if fact := history.fact():
        return fact
    text = "\n\n".join([*(history.of_a_line() or history.overview()), bench.request])
    return bench.ask(Question(ANSWERING, text, max_tokens=100)).text.strip()


class _History:
    """The part of the history that a question narrows to, by its branches, tags, files and authors."""

    def __init__(self, bench: Workbench, repository: GitState) -> None:
        self._bench, self._repository, self._request = bench, repository, bench.request
        self._words = plain(bench.request).lower()
        self._paths = named_files(bench.request, bench.files)[:MAX_LISTED]
        if not self._paths and self._asks(r"\b(who|when|quem|quando)\b", r"\b(file|config|script|arquivo)\b"):
            sources = [each for each in bench.files if not is_test(each)]
            self._paths = list(filter(None, [standing_out(bench.request, sources)]))

    def fact(self) -> str:
        return self._of_the_work() or self._of_names() or self._of_commits()

    def _asks(self, *cues: str) -> bool:
        return all(re.search(cue, self._words) for cue in cues)

    def _of_the_work(self) -> str:
        repository = self._repository
        if self._paths:
            return ""
        if self._asks(r"untracked|n.t (being )?track|nao (\w+ )?rastread"):
            return _listed("Untracked", repository.untracked)
        if self._asks(rf"{_NOT}(\w+ ){{0,2}}stage"):
            unstaged = [path for path, letters in repository.changes.items() if letters[1] != " "]
            return _listed("Changed and not staged", unstaged)
        if self._asks(r"\bstag(ed?|ing area)\b"):
            return _listed("Staged", repository.staged)
        if self._asks(rf"{_NOT}(\w+ )?commit(ted|ad|ar|ei)"):
            return _listed("Changed and not yet committed", list(repository.changes))
        return ""

    def _of_names(self) -> str:
        repository = self._repository
        if self._asks(r"\bstash"):
            return _listed("Stashes", repository.stashes, "\n")
        if self._asks(r"\bbranches", r"merg|mescl") and not self._asks("commits"):
            into = next(iter(named_in_order(self._request, repository.other_branches)), repository.branch)
            is_denied = self._asks(rf"{_NOT}(\w+ ){{0,3}}(merg|mescl)")
            found = repository.branches("--no-merged" if is_denied else "--merged", into)
            title = f"Branches {'not ' * is_denied}merged into {into}"
            return _listed(title, [each for each in found if each != into])
        if self._asks(r"\b(wh(at|ich)|quais|many|quant[oa]s) (\w+ )?branches") and not self._asks("commit"):
            return _listed("Branches", [repository.branch, *repository.other_branches])
        if self._asks(
            r"branch (am i|are we|is this|(\w+ )?(estou|estamos|to)\b)|current branch\?|branch atual\?"
        ):
            return f"You are on the branch {repository.branch}."
        if self._asks(r"\b(wh(at|ich)|quais|many|quant[oa]s) (\w+ )?tags"):
            return _listed("Tags, newest first", repository.tags)
        is_for_a_tag = self._asks(
            r"\b(wh(at|ich)|qual)\b", r"(la(te)?st|newest|recent|ultima) (\w+ )?tag|tag mais"
        )
        if is_for_a_tag and repository.tags and not self._asks(r"since|after|desde|depois|date|data"):
            return f"The newest tag is {repository.tags[0]}."
        return ""

    def _of_commits(self) -> str:
        repository, (span, where) = self._repository, self._span()
        about = f"{where}{self._about_the_paths()}"
        if self._asks(
            r"\b(who|author|quem|autor)", r"\b(most|mais) (\w+ )?commit|commit\w* (the )?(most|mais)"
        ):
            for name, count in Counter(self._log(span, "--format=- %an")).most_common(1):
                return f"{name} made the most commits{about}: {count}."
        if self._asks(
            r"contributors|\bauthors|\bautores|who (all )?ha(s|ve) (\w+ )?(commit|contrib|work)|quem ja"
        ):
            return _listed(f"Authors{about}", list(dict.fromkeys(self._log(span, "--format=- %an"))))
        if self._asks(_HOW_MANY, r"commits|times|vezes"):
            authors = self._log(span, "--format=- %an")
            named = [each for each in dict.fromkeys(authors) if stems(each) & stems(self._request)]
            by, count = (f" by {named[0]}", authors.count(named[0])) if named else ("", len(authors))
            return f"Commits{by}{about}: {count}{' or more' * (len(authors) == COMMITS_COUNTED)}."
        if self._asks(_FILES, r"\b(wh(at|ich)|many|qu(e|ais|ant))") and not self._paths:
            if span:
                return _listed(
                    f"Files changed{where}", repository.files_of("diff", span.replace("..", "..."))
                )
            last = "HEAD" if self._asks(r"(la(te)?st|recent|ultimo) commit") else ""
            if commit := commit_meant(self._request, repository) or last:
                return _listed(
                    "Files changed in that commit", repository.files_of("show", "--format=", commit)
                )
        if span and not self._asks(r"\b(who|when|quem|quando)\b"):
            return _listed(f"Commits{about}", self._log(span, LOG_FORMAT), "\n")
        if count := last_few(self._request):
            return _listed(f"The last commits{about}", self._log(span, LOG_FORMAT)[:count], "\n")
        return self._of_a_file()

    def _of_a_file(self) -> str:
        if self._asks(r"\b(delet|remov|apag|exclu)") and not self._paths:
            lost = self._repository.deleted_files
            path = next((each for each in lost if is_named(each, self._request)), "")
            if path := path or standing_out(self._request, lost):
                for commit in self._repository.lines_of("log", "-1", LOG_FORMAT, "--", path):
                    return f"{path} was deleted in {commit}."
        is_added = self._asks(r"\b(first|creat|cri(ou|ad)|primeir)|(was|foi) (\S+ ){0,3}(added|adicionad)")
        if is_added and (len(self._paths) == 1 or self._asks(r"(first|primeiro) commit")):
            log = self._log("", LOG_FORMAT)
            if 0 < len(log) < COMMITS_COUNTED:
                return f"The first commit{self._about_the_paths()} is {log[-1]}."
        is_about_a_setting = self._paths and re.search(
            r"[a-z](_[a-z]|[A-Z])", self._request.replace(self._paths[0], "")
        )
        if self._asks(r"\b(la(te)?st|recent|ultim[oa])") and not is_about_a_setting:
            for commit in self._log("", LOG_FORMAT, 1) if self._paths or self._asks(_THE_LAST_COMMIT) else ():
                return f"The last commit{self._about_the_paths()} is {commit}."
        return ""

    def _span(self) -> tuple[str, str]:
        """A range of commits, and the same in words. Empty for the whole history."""
        repository, current = self._repository, self._repository.branch
        tags = named_in_order(self._request, repository.tags)
        is_since = self._asks(r"\b(since|after|desde|depois|apos)\b")
        if len(tags) > 1:
            old, new = sorted(tags[:2], key=repository.tags.index, reverse=True)
            return f"{old}..{new}", f" from {old} to {new}"
        if is_since and (tags := tags or repository.tags[: self._asks(r"\b(tag|release|versao)")]):
            return f"{tags[0]}..HEAD", f" since {tags[0]}"
        named = named_in_order(self._request, repository.other_branches)
        if not named and self._asks("branch"):
            named = list(filter(None, [standing_out(self._request, repository.other_branches)]))
        if not named:
            return "", ""
        sides = sorted([*named, current][:2], key=lambda each: each in _MAIN)
        ahead, base = reversed(sides) if self._asks(r"\b(behind|atras)") else sides
        return f"{base}..{ahead}", f" on {ahead} and not on {base}"

    def _log(self, span: str, form: str, most: int = COMMITS_COUNTED) -> list[str]:
        return self._repository.lines_of("log", f"-{most}", form, *filter(None, [span]), "--", *self._paths)

    def _about_the_paths(self) -> str:
        return f" that changed {', '.join(self._paths)}" if self._paths else ""

    def overview(self) -> list[str]:
        repository, about = self._repository, self._about_the_paths()
        log, wanted = self._log(self._span()[0], LOG_FORMAT, COMMITS_SEARCHED), telling_stems(self._request)
        shared = {line: len(wanted & telling_stems(line)) for line in log}
        # Where some commits have the question's words, the others would only mislead.
        telling = [line for line in log[1:] if shared[line] == max(shared.values())][: COMMITS_SHOWN - 1]
        facts = [repository.described()]
        pending = ", ".join(list(repository.changes)[:MAX_LISTED]) or "none"
        facts.append(f"Files changed and not yet committed: {pending}")
        if repository.tags:
            facts.append(f"Tags, newest first: {', '.join(repository.tags[:MAX_LISTED])}")
        for tag in named_in_order(self._request, repository.tags)[:1]:
            facts += [f"The tag {tag} is on {each}" for each in self._log(tag, LOG_FORMAT, 1)]
        if telling:
            facts.append("\n".join([f"Earlier commits{about}:", *telling]))
        if log:
            facts.append(f"The last commit{about}: {log[0]}")
        return facts

    def of_a_line(self) -> list[str]:
        """Of the setting that the request is about, if it asks who changed that, or when."""
        settings = self._bench.found(to_change=True).settings if asks_about_a_change(self._request) else []
        if not settings or settings[0].score < STRONG:
            return []
        entry = settings[0].entry
        lines = f"{entry.value.line + 1},{(entry.items or [entry.value])[-1].line + 1}"
        log = self._repository.lines_of("log", "-1", "-s", LOG_FORMAT, f"-L{lines}:{entry.path}")
        return [f"{entry.name} in {entry.path} was last changed in the commit {each}" for each in log]


def _listed(title: str, items: list[str], gap: str = " ") -> str:
    if not items:
        return f"{title}: none."
    shown = items[: 2 * MAX_LISTED] + ["…"] * (len(items) > 2 * MAX_LISTED)
    return f"{title} ({len(items)}):{gap}{(', ' if gap == ' ' else gap).join(shown)}"
