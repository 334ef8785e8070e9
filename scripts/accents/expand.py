"""Every word that the VERO dictionary accepts, lemma by lemma."""

import re
from collections.abc import Iterator
from functools import cache

from spylls.hunspell import Dictionary

DICTIONARY = "/usr/share/hunspell/pt_BR"
OBJECT_PRONOUN = re.compile(r"[^-]*-l[ao]s?")


def lemmas() -> Iterator[tuple[str, set[str], set[str]]]:
    """Each lemma, its own forms, and those that a prefix makes."""
    dictionary = Dictionary.from_files(DICTIONARY)
    aff = dictionary.aff

    @cache
    def suffixes(flag: str, ending: str) -> list[tuple[int, str]]:
        return [
            (len(rule.strip), rule.add)
            for rule in aff.SFX.get(flag, ())
            if ("-" not in rule.add or OBJECT_PRONOUN.fullmatch(rule.add))
            and ending.endswith(rule.strip)
            and rule.cond_regexp.search(ending)
        ]

    for entry in dictionary.dic.words:
        stem = entry.stem
        if aff.FORBIDDENWORD in entry.flags or not re.fullmatch(r"[^\W\d_]+", stem):
            continue
        forms = {stem}
        for flag in entry.flags:
            forms.update(stem[: len(stem) - cut] + add for cut, add in suffixes(flag, stem[-9:]))
        forms = {form for form in forms if " " not in form} - _only_before_a_pronoun(stem, forms)
        prefixed = {
            rule.add + form[len(rule.strip) :]
            for flag in entry.flags
            for rule in aff.PFX.get(flag, ())
            if "-" not in rule.add and rule.cond_regexp.search(stem)
            for form in forms
            if form.startswith(rule.strip)
        }
        yield stem, forms, prefixed


def _only_before_a_pronoun(stem: str, forms: set[str]) -> set[str]:
    """VERO lists the `usá` of `usá-lo` as a word. It is one only in verbs like `dá`, `está` and `vê`."""
    root, ending = stem[:-2], stem[-2:]
    if ending not in ("ar", "er", "or", "ôr") or {f"{root}eem", f"{root}êem", f"{root}ão"} & forms:
        return set()
    return {root + {"ar": "á", "er": "ê"}.get(ending, "ô")}
