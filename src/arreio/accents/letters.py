"""Taking accents off a word, and putting them on without disturbing anything else."""

import re
import unicodedata

_ACCENTED, _PLAIN = "áàâãéêíóôõúüç", "aaaaeeiooouuc"
_WITHOUT_ACCENTS = str.maketrans(_ACCENTED + _ACCENTED.upper(), _PLAIN + _PLAIN.upper())
_LETTER = re.compile(".[\u0300-\u036f]*")
_DECOMPOSED = re.compile("[A-Za-z][\u0300-\u036f]")
_COMPOSED = re.compile(f"[{_ACCENTED}{_ACCENTED.upper()}]")


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def strip_accents(text: str) -> str:
    """For composed text. Letters that Portuguese lacks, such as ñ, stay."""
    return text.translate(_WITHOUT_ACCENTS)


def only_adds_accents(written: str, form: str) -> bool:
    """Whether `form` has every accent of `written`. Both are composed, and the same word once stripped."""
    return all(had == has or had.isascii() for had, has in zip(written, form, strict=True))


def uses_decomposed_accents(text: str) -> bool:
    return not text.isascii() and _DECOMPOSED.search(text) is not None and _COMPOSED.search(text) is None


def respell(written: str, form: str, decompose: bool) -> str:
    """`form` in the case of `written`. A letter that does not change keeps its code points."""
    letters = written if written.isascii() else _LETTER.findall(written)
    style: unicodedata._NormalizationForm = "NFD" if decompose else "NFC"
    spelt = ""
    for had, has in zip(letters, form, strict=True):
        if has == (had if had.isascii() else composed(had)).lower():
            spelt += had
        else:
            spelt += unicodedata.normalize(style, has.upper() if had[0].isupper() else has)
    return spelt
