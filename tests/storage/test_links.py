import os
import random
from pathlib import Path

from arreio.storage.links import real_paths


def test_many_paths_resolve_as_each_would_alone(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/file").touch()
    for name, target in {"near": "a/b", "a/up": "..", "a/b/far": tmp_path / "a", "lost": "none/x"}.items():
        (tmp_path / name).symlink_to(target)
    chance, names = random.Random(0), ["a", "b", "file", "near", "up", "far", "lost", "..", "só aqui"]
    paths = [tmp_path.joinpath(*chance.choices(names, k=chance.randrange(6))) for _ in range(2000)]
    paths += [Path("/"), Path("/none"), Path("//none"), Path(), Path("none/.."), tmp_path / ("a/" * 2000)]
    assert real_paths(paths) == [Path(os.path.realpath(path)) for path in paths]
