"""Compiles languages.marisa: each word's odds in languages other than Portuguese, and the compounds."""

import math
import re
import unicodedata
from collections import Counter
from pathlib import Path

import marisa_trie
import wordfreq

from arreio.accents import languages
from arreio.accents.letters import strip_accents
from arreio.accents.lexicon import DATA

DICTIONARY = Path("/usr/share/hunspell/pt_BR.dic")
FLOOR = 2e-8
"""Added to every frequency, so that a word which both languages hardly use says little."""
WORTH_STORING = {"pt": 6e-8, "es": 3e-7, "it": 5e-7}
WORTH_STORING_ELSEWHERE = 1e-6
STRONGEST = 6
ANY_WORD = 3e-6
"""The frequency of a word in a language that has no list."""
WITHOUT_ACCENTS = 0.1
"""How often another language is typed without its accents. Portuguese is given all of its own."""
BORROWED = 0.01
"""The share of English in any language's technical writing."""
ONLY_GALICIAN = set(
    re.findall(
        r"\w+",
        "non unha xa coa co polo pola tamén máis dun dunha nun nunha cando moi hai ten sen",
    )
)
FUNCTION_WORD = 3e-4
LOANWORD = 2
"""The most that any rarer English word can say."""


def galician() -> Counter[str]:
    """wordfreq has none. It is roughly the words of Portuguese in the spelling of Spanish."""
    found = Counter(dict.fromkeys(ONLY_GALICIAN, 2e-3))
    for language, unlike in (
        ("pt", "[ãõçêâôàj]|lh|nh|ss|m$|mente$|vel$|veis$"),
        ("es", "[jy]|ue|^(d?el|l[ao]s?)$"),
    ):
        listed = wordfreq.get_frequency_dict(language)
        found.update({word: each / 2 for word, each in listed.items() if not re.search(unlike, word)})
    return found


def frequencies(language: str) -> Counter[str]:
    listed = galician() if language == "gl" else wordfreq.get_frequency_dict(language)
    found = Counter(listed)
    for word, frequency in listed.items():
        bare = "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
        if bare != word:
            found[bare] += frequency * (1 if language == "pt" else WITHOUT_ACCENTS)
    return found


def odds(word: str, language: str, tables: dict[str, Counter[str]]) -> int:
    english = tables["en"][word]
    if language == "other":  # It counts the words that Portuguese hardly has. Those of English prove nothing.
        return round(max(-2, min(2, math.log(ANY_WORD / (tables["pt"][word] + english + FLOOR)))))
    there, here = (tables[each][word] + english * BORROWED + FLOOR for each in (language, "pt"))
    most = LOANWORD if language == "en" and english < FUNCTION_WORD else STRONGEST
    return round(max(-STRONGEST, min(most, math.log(there / here))))


def compounds() -> set[str]:
    stems = (line.partition("/")[0].strip().lower() for line in DICTIONARY.read_text("utf-8").splitlines())
    return {strip_accents(stem) for stem in stems if re.fullmatch(r"\w+-\w+", stem) and not stem.isascii()}


def main() -> None:
    tables = {
        language: frequencies(language) for language in ("pt", *languages.LANGUAGES) if language != "other"
    }
    words = set(ONLY_GALICIAN) | {
        word
        for language, table in tables.items()
        for word, frequency in table.items()
        if language != "gl"
        and frequency >= WORTH_STORING.get(language, WORTH_STORING_ELSEWHERE)
        and word.isalpha()
    }
    records = [
        f"{word}\t" + "".join(chr(languages.ZERO + odds(word, each, tables)) for each in languages.LANGUAGES)
        for word in sorted(words)
    ]
    records += sorted(languages.COMPOUND + each for each in compounds())
    marisa_trie.Trie(records, num_tries=4).save(str(DATA / languages.FILE))
    print(len(records), "records")


if __name__ == "__main__":
    main()
