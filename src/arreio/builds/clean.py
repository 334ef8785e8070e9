"""A fresh clone of one commit, with nothing of the working tree's that git does not hold."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from arreio.builds.repository import Repository
from arreio.builds.site import Site
from arreio.safety.boundaries import remove_scratch
from arreio.storage.folders import cache_folder, key_for, make_private

ONLY_HERE = "It passes here, but not in a fresh clone. Commit what it needs, or have init.sh make that."


@contextmanager
def clean_site(site: Site, commit: str) -> Iterator[Site]:
    """Not yet set up. Its sandbox hides `site`, so that no link or absolute path leads back there."""
    site.stop()
    origin = site.repository
    place = cache_folder() / "clean" / key_for(origin.folder)
    shutil.rmtree(place, ignore_errors=True)  # What a killed build left.
    with TemporaryDirectory(dir=make_private(place), ignore_cleanup_errors=True) as parent:
        repository = _clone(origin, commit, Path(parent).resolve() / origin.folder.name)
        for source, name in _brought(site, commit):
            _copy(source, repository.folder / name)
            repository.spared.add(name)
        clean = Site(
            repository, site.project.moved_to(repository.folder), site.options, site.cancel, site.impact
        )
        main = origin.common_folder.parent if origin.common_folder.name == ".git" else origin.folder
        clean.hide([origin.folder, main, site.sandbox.limits.scratch])
        try:
            with closing(clean):
                yield clean
        finally:
            remove_scratch(clean.sandbox.limits.scratch)
    shutil.rmtree(place, ignore_errors=True)


def _clone(origin: Repository, commit: str, folder: Path) -> Repository:
    origin.text("clone", "-q", "--no-checkout", "--template=", str(origin.common_folder), str(folder))
    repository = Repository(folder)
    if repository.maybe("cat-file", "-e", commit) is None:  # A shallow repository gives only its branches.
        repository.text("fetch", "-q", "--update-shallow", "origin", commit)
    repository.prepare()
    repository.text("update-ref", "--no-deref", "HEAD", commit)
    repository.text("read-tree", "--reset", "-u", commit)
    return repository


def _brought(site: Site, commit: str) -> list[tuple[Path, str]]:
    """What the user named, and submodules, which a clone would need the network for."""
    origin = site.repository
    submodules = [(origin.folder / name, name) for name in origin.submodules(commit)]
    return [(source, name) for source, name in (*site.options.brought, *submodules) if source.exists()]


def _copy(source: Path, target: Path) -> None:
    if target.parent.resolve() != target.parent or target.is_symlink():  # The model may have made the link.
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(
            source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True
        )
    else:
        shutil.copy2(source, target)
