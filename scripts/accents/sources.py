"""The training text, as sentences. docs/accents.md says where each source comes from."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

CONTRACTED = {"de": "d", "em": "n"}
IRREGULAR = {"a a": "à", "a as": "às", "a o": "ao", "a os": "aos"}
# Machado is two million words of the 1800s, and the manuals repeat themselves.
WEIGHTS = {"machado": 0.35, "tech-php-manual": 0.5, "tech-python-docs": 0.6}
HELD_OUT_EVERY = 20


def arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="a folder of .txt files, one sentence a line")
    parser.add_argument("nltk", type=Path, help="nltk_data/corpora, with mac_morpho and machado unpacked")
    return parser.parse_args()


def training_text(corpus: Path, nltk: Path) -> Iterator[tuple[str, float, str]]:
    """Each source's name, weight and text."""
    texts = {
        path.stem: path.read_text("utf-8")
        for path in sorted(corpus.glob("*.txt"))
        if not path.name.startswith("dev-")
    }
    texts["mac-morpho"] = "".join(map(_untagged, _mac_morpho_files(nltk)[0]))
    books = [
        path for kind in ("romance", "contos", "cronica") for path in (nltk / "machado" / kind).glob("*.txt")
    ]
    texts["machado"] = "\n\n".join(re.sub(r"[ \t]+", " ", path.read_text("cp1252")) for path in sorted(books))
    for name, text in texts.items():
        yield name, WEIGHTS.get(name, 1.0), text if name == "machado" else text.replace("\n", "\n\n")


def held_out_news(nltk: Path) -> str:
    """Whole files of Mac-Morpho that nothing is built from."""
    return "".join(map(_untagged, _mac_morpho_files(nltk)[1]))


def tagged_words(nltk: Path) -> Iterator[tuple[str, str]]:
    for path in _mac_morpho_files(nltk)[0]:
        yield from _tagged(path)


def _mac_morpho_files(nltk: Path) -> tuple[list[Path], list[Path]]:
    paths = sorted((nltk / "mac_morpho").glob("*.txt"))
    held_out = paths[::HELD_OUT_EVERY]
    return [path for path in paths if path not in held_out], held_out


def _tagged(path: Path) -> list[tuple[str, str]]:
    """The treebank splits contractions and pronouns off. This joins them as they were printed."""
    words: list[tuple[str, str]] = []
    for line in path.read_text("latin-1").split("\n"):
        word, _, tag = line.strip().rpartition("_")
        if not word:
            continue
        if words and words[-1][1].endswith("|+"):
            first, first_tag = words.pop()
            word, tag = _joined(first, word, first_tag), first_tag.removesuffix("|+")
        words.append((word, tag))
    return words


def _joined(first: str, second: str, tag: str) -> str:
    one, two = first.lower(), second.lower()
    if not tag.startswith("PREP"):
        return f"{first}-{second}"
    if one == "por":
        joined = f"pel{two}"
    elif one == "a":
        joined = IRREGULAR.get(f"a {two}", f"à{two[1:]}" if two.startswith("aqu") else f"a {two}")
    else:
        joined = CONTRACTED.get(one, f"{one} ") + two
    return joined.capitalize() if first[0].isupper() else joined


def _untagged(path: Path) -> str:
    text = " ".join(word for word, _ in _tagged(path))
    text = re.sub(r" ([,;:.!?)])", r"\1", text).replace("( ", "(")
    return re.sub(r"([.!?]) ", "\\1\n", text) + "\n"
