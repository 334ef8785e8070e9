"""Which of git's settings only name things, and which can make it run a program."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from arreio.core.patterns import lazy_pattern
from arreio.storage.programs import Git

GitSettings = dict[str, list[str]]
CONFIG_FILES = ("config", "config.worktree")

_PLAIN = lazy_pattern(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks"
    r"|autocrlf|eol|safecrlf|quotepath|abbrev|whitespace|sparsecheckout(cone)?|longpaths|commentchar)"
    r"|user\.(name|email|useconfigonly)|(author|committer)\.(name|email)|init\.defaultbranch"
    r"|extensions\.(objectformat|refstorage|worktreeconfig|partialclone|relativeworktrees)"
    r"|remote\..+\.(fetch|push|tagopt|prune|mirror|promisor|partialclonefilter|gh-resolved)"
    r"|branch\.(.+\.)?(merge|rebase|description|autosetupmerge|autosetuprebase|sort)"
    r"|submodule\.(.+\.)?(active|branch|ignore|shallow)|checkout\.defaultremote"
    r"|pull\.(rebase|ff)|push\.(default|autosetupremote|followtags)|fetch\.prune(tags)?"
    r"|merge\.(ff|conflictstyle)|rebase\.(autostash|autosquash|updaterefs)|rerere\.\w+|gc\.auto"
    r"|diff\.(algorithm|renames|colormoved)|(commit|tag)\.(gpgsign|verbose|sort)|index\.(sparse|version)"
    r"|(color|advice|status|log|column|i18n)\.[\w.]+|lfs\.repositoryformatversion"
)
_ADDRESS = lazy_pattern(r"remote\.(.+\.(push)?url|pushdefault)|submodule\..+\.url|branch\..+\.(push)?remote")
_TRANSPORT = lazy_pattern(r"(?!(https?|ssh|git|file)://)[\w+.-]+(::|://)|(\w+://)?-")


def read_settings(git: Git, content: bytes) -> GitSettings:
    """By git's own parser, since a second one could read the same bytes otherwise."""
    listed = git.run("config", "--file", "-", "--no-includes", "--list", "-z", cwd="/", given=content)
    found = defaultdict(list)
    for entry in listed.decode(errors="surrogateescape").split("\0")[:-1]:
        key, newline, value = entry.partition("\n")
        found[key].append(value if newline else "true")
    return dict(found)


def is_plain(key: str, values: Sequence[str], repository: Path, writable: Sequence[Path]) -> bool:
    if key == "core.worktree":  # Submodules have one. Elsewhere, a checkout could overwrite any file.
        return all(any(map((repository / each).resolve().is_relative_to, writable)) for each in values)
    if _ADDRESS.fullmatch(key):
        return not any(map(_TRANSPORT.match, values))
    return _PLAIN.fullmatch(key) is not None


def local_remotes(settings: GitSettings) -> list[str]:
    """A push to one of these runs its hooks on this machine."""
    addresses = (each for key, values in settings.items() if _ADDRESS.fullmatch(key) for each in values)
    return [path for each in addresses if ":" not in (path := each.removeprefix("file://")).partition("/")[0]]
