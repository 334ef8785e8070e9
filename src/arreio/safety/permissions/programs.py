"""What is known about common programs: which only read, and which paths they change."""

import os
import re
from collections.abc import Sequence

from arreio.safety.permissions.wildcards import UNKNOWN
from arreio.safety.permissions.words import ShellWord

TAKES_NO_PATHS = {
    "echo",
    "printf",
    "pwd",
    "true",
    "false",
    ":",
    "sleep",
    "seq",
    "whoami",
    "uname",
    "id",
    "tr",
}
TAKES_NO_PATHS |= {"basename", "dirname", "nproc", "exit", "which", "type"}
SIMPLE_EDITS = {"mkdir", "touch", "mv", "cp"}

_ALWAYS_READ_ONLY = (TAKES_NO_PATHS - {"printf"}) | {
    "cd",
    "ls",
    "cat",
    "head",
    "tail",
    "cut",
    "nl",
    "stat",
    "df",
}
_ALWAYS_READ_ONLY |= {"cmp", "comm", "tac", "od", "realpath", "readlink", "grep", "egrep", "fgrep", "diff"}
# Read-only unless an argument matches. Long options may be abbreviated, so prefixes are listed.
_READ_ONLY_UNLESS = {
    "printf": r"-v",
    "test": r"-[vR]",
    "wc": r"--f",
    "du": r"--f",
    "find": r"-(exec|ok|delete|fprint|fls|files0)",
    "rg": r"--(pre|hostname-bin|search-zip)|-\w*z",
    "sort": r"-\w*[oT]|--(o|co|t|fi)",
    "date": r"(?!\+|-u$|-I|-R$)",
    "uniq": r"(?!-[cdui]+$)",
    "tree": r"-\w*[oR]",
    "file": r"-",
}
_GIT_READERS = {"status", "log", "diff", "show", "blame", "ls-files", "ls-tree", "rev-parse", "shortlog"}
_GIT_LISTERS = {"branch": r"-[arv]+|--(list|all|show-current)", "remote": "-v", "tag": "-l|--list"}
_CHANGES_ITS_OPERANDS = {
    "rm",
    "rmdir",
    "mv",
    "touch",
    "mkdir",
    "tee",
    "truncate",
    "chmod",
    "chown",
    "unlink",
    "shred",
}


def is_read_only(words: Sequence[ShellWord]) -> bool:
    name, *texts = (word.text for word in words)
    if name in _ALWAYS_READ_ONLY:
        return True
    if any(text.startswith((UNKNOWN, "-")) and UNKNOWN in text for text in texts):  # It could be any option.
        return False
    if name in _READ_ONLY_UNLESS:
        return not any(re.match(_READ_ONLY_UNLESS[name], text) for text in texts)
    if name == "command":
        return texts[:1] == ["-v"]
    if name == "sed":
        prints_lines = len(texts) > 1 and texts[0] == "-n" and re.fullmatch(r"[\d,$]+p", texts[1])
        return bool(prints_lines) and not any(text.startswith("-") for text in texts[2:])
    if name != "git" or not texts:
        return False
    action, *rest = texts[1:] if texts[0] == "--no-pager" and texts[1:] else texts
    if action in _GIT_LISTERS:
        return all(re.fullmatch(_GIT_LISTERS[action], text) for text in rest)
    return action in _GIT_READERS and not any(
        re.match("--(ou|ext|textc|no-i|show-sig)", text) for text in rest
    )


def reads_whole_folders(words: Sequence[ShellWord]) -> bool:
    """It may show the content of files that its arguments do not name."""
    name, *texts = (word.text for word in words)
    if name == "git":
        return any(text in ("diff", "show", "log") for text in texts)
    recursive = any(re.match(r"-\w*[rRd]|--(rec|der|dir)", text) for text in texts)
    return name in ("rg", "diff") or (name.endswith("grep") and recursive)


def path_arguments(words: Sequence[ShellWord]) -> list[ShellWord]:
    """Every argument that might be a path, including the values joined to options."""
    if os.path.basename(words[0].text) in TAKES_NO_PATHS:
        return []
    found = []
    for word in words[1:]:
        joined = re.match(r"(?:--[\w-]+=|[io]f=|-[A-Za-z]+?(?=[./])|-[A-Za-z]*f)(.+)", word.text)
        if not word.text.startswith("-"):
            found.append(word)
        if joined:
            found.append(ShellWord(joined[1]))
    return found


def changed_arguments(words: Sequence[ShellWord]) -> list[ShellWord]:
    name, paths = os.path.basename(words[0].text), path_arguments(words)
    in_place = name == "sed" and any(re.match(r"-\w*i|--in", word.text) for word in words[1:])
    if name in _CHANGES_ITS_OPERANDS or in_place:
        return paths
    return paths[-1:] if name in ("cp", "ln", "install") else []


def spellings(words: Sequence[ShellWord]) -> set[str]:
    """The ways a restricting rule might name this command: /bin/rm is rm, and `git -C x push` is a push."""
    forms = set()
    for name, *rest in ([word.text for word in words], [word.spelled for word in words]):
        forms |= {" ".join([name, *rest]), " ".join([os.path.basename(name), *rest])}
        while os.path.basename(name) == "git" and rest and rest[0].startswith("-"):
            rest = (
                rest[2:] if rest[0] in ("-C", "-c", "--git-dir", "--work-tree", "--namespace") else rest[1:]
            )
            forms.add(" ".join(["git", *rest]))
    return forms
