"""How likely each accented form is in its context: a linear model over hashed features.

Neighbours are seen without their accents, so a document ranks the same with them or without.
Training imports the features from here. After changing them, run scripts/accents/train.py.
"""

from operator import itemgetter
from pathlib import Path
from zlib import crc32

from arreio.accents.lexicon import DATA, Form, Word, missing_data

FILE = "weights.bin"
SIZE = 1 << 22
SCALE = 32
"""A weight is stored as one signed byte, in steps of 1/SCALE."""
CLAUSE_REACH = 14
GLANCE_GAIN = 4
"""A neighbour takes part in about this many features."""
SIGN_AGAINST_A_VERB = 3
"""In log odds. The training text has too few of these adjectives for the weights to learn it."""
_HALF = SIZE // 2 - 1
"""A weight stands at a feature's hash plus a form's shift, each in half of the table."""
_CLAUSE_ENDS = frozenset("vx.;:()qk")
_PHRASE_ENDS = frozenset(".;:()qk,")
_VERBS = frozenset("vxigp")
_DETERMINERS = frozenset("dote")
_WITH_ARTICLE = frozenset(("a", "da", "do", "na", "no", "pela", "pelo", "ao"))


def features(words: list[Word], at: int, is_capital: bool) -> list[int]:
    far_back, back2, back, _, ahead, ahead2, far_ahead = words[at - 3 : at + 4]
    before, after = _clause(words, at, -1), _clause(words, at, 1)
    governor, shape = _lead_up(words, at)
    left2, left, right, right2 = back2.key, back.key, ahead.key, ahead2.key
    role, next_role, next_role2 = back.role, ahead.role, ahead2.role
    near, stem, ending, next_ending = role + next_role, left[:5], left[-2:], right[-2:]
    agreement, next_agreement = role + left[-1], next_role + right[-1]
    # One string and one split are several times faster than a string for each feature.
    named = (
        f"|a{is_capital}{role}|b{left}|c{right}|d{left2}|e{right2}|f{left2} {left}|g{right} {right2}"
        f"|h{left} {right}|i{left[-3:]}|j{right[-3:]}|k{role}{ending}|l{next_role}{next_ending}"
        f"|m{agreement}{next_agreement}|n{near}{ending == next_ending}|o{back2.role}{near}"
        f"|p{near}{next_role2}|q{far_back.role}{back2.role}{role}"
        f"|r{next_role}{next_role2}{far_ahead.role}|s{left} {next_agreement}"
        f"|t{role} {right}|u{before}|v{after}|w{before[0]}{after[0]}{next_role}|x{before}{next_agreement}"
        f"|y{before[0]}{after[0]}{right}|z{right} {next_role2}{right2[-1]}|B{left2} {near}|C{stem}{role}"
        f"|D{stem} {next_agreement}|E{governor}|F{governor[:4]} {role}{right[-1]}|G{before}{after}{near}"
        f"|H{shape}|I{shape[:2]}{agreement}{next_role}|J{agreement} {right}|L{after}{next_role}{next_role2}"
    )
    return [each & _HALF for each in map(crc32, named.encode().split(b"|"))]


def _clause(words: list[Word], at: int, step: int) -> str:
    """What comes first on one side: a finite verb, or the clause's edge. With a verb, `é` is unlikely."""
    crossed = ""
    for near in range(at + step, at + step * CLAUSE_REACH, step):
        if (role := words[near].role) in _CLAUSE_ENDS:
            return role + crossed
        if role in ",y":
            crossed = role
    return f"_{crossed}"


def _lead_up(words: list[Word], at: int) -> tuple[str, str]:
    """The stem of the last verb, which may call for `à`; and the phrase's opening, which may be a subject."""
    for near in range(at - 1, at - CLAUSE_REACH, -1):
        role = words[near].role
        if role in _VERBS or role in _PHRASE_ENDS:
            first = words[near + 1]
            if near + 1 == at:
                opening = ""
            elif first.role in _DETERMINERS:
                opening = first.role + first.key[-1]
            else:
                opening = first.role
            return words[near].key[:5] if role in _VERBS else "", role + opening
    return "", "_"


def _signs_against_a_verb(words: list[Word], at: int) -> int:
    """For a verb that an accent makes an adjective, after a noun: `melhoria continua`.

    The noun is no subject if it has no article, and a clause has room for only one verb.
    """
    word, noun = words[at], words[at - 1]
    if word.role != "v" or word.forms[0].role != "j" or noun.role != "n":
        return 0
    has_a_verb = (
        _clause(words, at, -1) in ("v", "x") or words[at + 1].role in "vx" or words[at + 1].key == "e"
    )
    return has_a_verb + (words[at - 2].role not in "dotj" and words[at - 2].key not in _WITH_ARTICLE)


def shifts(word: Word, form: Form) -> tuple[int, int]:
    """One set of weights is the form's own. The other is shared by its like, for forms that are rare."""
    accent = next(at for at, letter in enumerate(reversed(form.text)) if not letter.isascii())
    family = f"like {form.role}{min(accent, 2)}{word.key[-1]}{len(word.key) > 2}"
    return crc32(form.text.encode()) & _HALF, crc32(family.encode()) & _HALF


class Ranker:
    """Scores the spellings of an ambiguous word, such as `e` and `é`, with the trained weights."""

    def __init__(self, folder: Path = DATA) -> None:
        try:
            self._weights = memoryview((folder / FILE).read_bytes()).cast("b")
        except OSError as error:
            raise missing_data(folder / FILE) from error
        if len(self._weights) != SIZE:
            raise missing_data(folder / FILE)
        self._tables: dict[str, list[tuple[int, memoryview, memoryview]]] = {}

    def log_odds(self, words: list[Word], at: int, is_capital: bool) -> list[float]:
        """For each of the word's forms, against its plain spelling."""
        take = itemgetter(*features(words, at, is_capital))
        against_verb = _signs_against_a_verb(words, at) * SIGN_AGAINST_A_VERB
        return [
            prior + against_verb + (sum(take(own)) + sum(take(shared))) / SCALE
            for prior, own, shared in self._tables_of(words[at])
        ]

    def glance(self, words: list[Word], at: int) -> float:
        """The best form's log odds from its two neighbours alone, for a tenth of the work."""
        left = crc32(f"b{words[at - 1].key}".encode()) & _HALF
        right = crc32(f"c{words[at + 1].key}".encode()) & _HALF
        prior, own, _ = self._tables_of(words[at])[0]
        return prior + (own[left] + own[right]) * GLANCE_GAIN / SCALE

    def _tables_of(self, word: Word) -> list[tuple[int, memoryview, memoryview]]:
        if word.key not in self._tables:
            placed = [(form.prior, *shifts(word, form)) for form in word.forms]
            self._tables[word.key] = [
                (prior, self._weights[own:], self._weights[shared:]) for prior, own, shared in placed
            ]
        return self._tables[word.key]
