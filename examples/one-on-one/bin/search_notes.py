"""Prints the paragraphs of the vault that hold every given word, whatever their case or accents."""

import re
import sys
import unicodedata
from pathlib import Path


def words(text: str) -> set[str]:
    return set(
        re.findall(r"\w+", unicodedata.normalize("NFD", text).encode("ascii", "ignore").decode().lower())
    )


wanted = words(" ".join(sys.argv[1:]))
if not wanted:
    sys.exit("Give a word to search for.")
found = [
    f"{note.stem}: {' '.join(paragraph.split())}"
    for note in sorted((Path(__file__).parents[1] / "vault").rglob("*.md"))
    for paragraph in re.split(r"\n\s*\n", note.read_text("utf-8-sig", "replace"))
    if wanted <= words(paragraph)
]
more = [f"{len(found) - 20} more. Add a word."] if len(found) > 20 else []
print("\n".join([*found[:20], *more]) or "Nothing found. Try fewer words.")
