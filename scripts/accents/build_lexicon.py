"""Compiles lexicon.marisa: which spellings exist, how common each is, and which may be fixed unasked."""

import math
import re
from collections import Counter, defaultdict
from pathlib import Path

import marisa_trie
import wordfreq
from expand import lemmas
from sources import arguments, tagged_words, training_text

from arreio.accents import lexicon
from arreio.accents.letters import strip_accents
from arreio.accents.lexicon import Form, Word
from arreio.accents.prose import mask
from arreio.accents.tokens import Tokens, is_word

ENGLISH_WORDS = Path("/usr/share/dict/american-english")
UNSEEN = 2e-9
"""The frequency given to a word that wordfreq lacks. Its list stops at 1e-8."""
TYPO_SHARE = 0.03
"""How often the web writes a word without its accents."""
RIVAL_SHARE = 1 / 300
"""An accented form rarer than this, beside the commonest, is no candidate."""
LIVING = 1e-8
"""A lemma is in use if its other forms are together this frequent."""
RARE_VERB = 0.12
"""Such a lemma is still rare if all its forms together are under this share of the accented word."""
ROLES = {
    "N": "n", "ADJ": "j", "PCP": "p", "ADV": "b", "PDEN": "b", "ART": "d", "PROADJ": "o", "PREP": "e",
    "KC": "y", "KS": "k", "PRO-KS-REL": "q", "PRO-KS": "q", "ADV-KS-REL": "q", "ADV-KS": "q", "PROPESS": "s",
    "PROSUB": "t", "NUM": "0", "V": "v", "VAUX": "v", "NPROP": "u",
}  # fmt: skip
COPULAS = {"é", "são", "era", "eram", "foi", "foram", "será", "serão", "seria", "seriam", "seja", "sejam"}
REGULAR = re.compile("....(ção|ções|[áí]ve(l|is)|[âê]ncias?|[áó]ri[oa]s?|ic[oa]s?|mos|r[áã]o?|ões)$")
"""Endings that make a word safe to fix though wordfreq lacks it. Other such matches are mostly typos."""
PREFIXES = {"pre-": "pré-", "pos-": "pós-", "pro-": "pró-"}


class Evidence:
    """What the dictionary, the corpora and the frequency lists say about each spelling."""

    def __init__(self, corpus: Path, nltk: Path) -> None:
        self.frequency = wordfreq.get_frequency_dict("pt", "large")
        self.in_english = wordfreq.get_frequency_dict("en", "large")
        self.english = {word for word in ENGLISH_WORDS.read_text("utf-8").split() if word.islower()}
        self.spellings: dict[str, set[str]] = defaultdict(set)
        self.names: dict[str, set[str]] = defaultdict(set)
        self.siblings: dict[str, float] = {}
        """For a form with a look-alike: the frequency of its lemma's forms that have none."""
        self.verbs: dict[str, bool] = {}
        """Whether every lemma of a form is a verb, and the form is finite."""
        self.worth_storing: set[str] = set()
        """Leaving out the conjugations of verbs that nobody uses takes the lexicon to a third of its size."""
        self._read_dictionary()
        self.counts: Counter[str] = Counter()
        for _, _, text in training_text(corpus, nltk):
            self.counts.update(Tokens(mask(text)).texts)
        self.tags: dict[str, Counter[str]] = defaultdict(Counter)
        self.tags_by_ending: dict[str, Counter[str]] = defaultdict(Counter)
        for word, tag in tagged_words(nltk):
            role = ROLES.get(tag.split("|")[0])
            if role and (word.islower() or role == "u"):
                self.tags[word.lower().split("-")[0]][role] += 1 if word.islower() else 0.1
        for word, roles in self.tags.items():
            for role in "njpb":
                self.tags_by_ending[word[-3:]][role] += 1 if role in roles else 0
        self.folded: Counter[str] = Counter()
        for word, frequency in self.frequency.items():
            self.folded[strip_accents(word)] += frequency
        self.abroad: Counter[str] = Counter(self.in_english)
        for language in ("es", "fr", "it"):
            for word in wordfreq.top_n_list(language, 3000):
                if (key := strip_accents(word)) not in self.spellings:
                    self.abroad[key] = max(self.abroad[key], wordfreq.word_frequency(word, language))

    def _read_dictionary(self) -> None:
        entries = list(lemmas())
        owners: Counter[str] = Counter()
        for stem, own, prefixed in entries:
            is_verb = stem[-1] == "r" and stem[:-1] + "ndo" in own
            is_used = not is_verb or sum(form in self.frequency for form in own) > 2
            for form in own | prefixed:
                lower = form.lower()
                is_common = lower.split("-")[0] in self.frequency
                if is_common or (is_used and (form in own or (not is_verb and not form.isascii()))):
                    self.worth_storing.add(strip_accents(lower))
                (self.spellings if stem.islower() else self.names)[strip_accents(lower)].add(lower)
                if lower in self.frequency:
                    owners[lower] += 1
                is_finite = is_verb and not form.endswith(("do", "da", "dos", "das", "dor", "dores", "vel"))
                self.verbs[lower] = self.verbs.get(lower, True) and is_finite
        for stem, own, prefixed in entries:
            shared = {form for form in own | prefixed if len(self.spellings.get(strip_accents(form), ())) > 1}
            if not shared or not stem.islower():
                continue
            alone = [
                self.frequency[form]
                for form in own - shared
                if owners[form] == 1 and self.frequency[form] > 3 * self.in_english.get(form, 0)
            ]
            # The commonest may be a noun that the dictionary files under a dead verb.
            total = sum(sorted(alone)[: -1 if len(own) > 20 else None])
            for form in shared:
                self.siblings[form] = self.siblings.get(form, 0) + (total if form in own else 0)

    def of(self, form: str) -> float:
        """A form's frequency. wordfreq cuts at hyphens, so `usá-lo` is counted as `usá`."""
        guess = min(UNSEEN * 4, UNSEEN / 4 + self.siblings.get(form, UNSEEN * 500) / 1000)
        return self.frequency.get(form.split("-")[0], guess)

    def role(self, form: str) -> str:
        lost_ending = "r" if form.endswith(("-lo", "-la", "-los", "-las")) else ""
        form = form.split("-")[0] + lost_ending
        if form in COPULAS:
            return "x"
        if tags := self.tags.get(form):
            role = tags.most_common(1)[0][0]
        elif self.verbs.get(form) or form.endswith(("ndo", "ár", "êr", "ír")):
            role = "v"
        else:
            role = next(iter(self.tags_by_ending.get(form[-3:], Counter()).most_common(1)), ("n",))[0]
        if role == "v" and (form.endswith("ndo") or (form.endswith("r") and form != "quer")):
            return "g" if form.endswith("ndo") else "i"
        return role


def describe(key: str, evidence: Evidence) -> Word:
    common, names = evidence.spellings.get(key, set()), evidence.names.get(key, set())
    spellings = sorted(common | names, key=lambda form: (-evidence.of(form), form))
    foreignness = math.log((evidence.abroad[key] + 5e-8) / (evidence.folded[key] + 5e-8))
    foreignness = round(max(-5, min(5, foreignness if key in evidence.folded or not common else -3)))
    accented = [form for form in spellings if not form.isascii()]
    role = evidence.role(spellings[0]) if common else "u"
    if not accented:
        if common:
            kind = lexicon.PLAIN
        elif key in evidence.english:
            kind = lexicon.LOANWORD
        else:
            kind = lexicon.FOREIGN
        return Word(key, kind, role, foreignness)
    best = evidence.of(accented[0])
    rivals = [form for form in accented if evidence.of(form) >= best * RIVAL_SHARE]
    plain = _plain_frequency(key, best, evidence)
    forms = tuple(
        Form(form, round(max(-12, min(8, math.log(evidence.of(form) / plain)))), evidence.role(form))
        for form in rivals
    )
    return Word(key, _kind(key, rivals, evidence), role, foreignness, forms, rivals != accented)


def _plain_frequency(key: str, accented: float, evidence: Evidence) -> float:
    """How often the plain spelling is meant, and is no typing error."""
    is_word = key in evidence.spellings.get(key, ())
    if "-" in key:
        return accented * (1 if key[-4:-2] == "i-" or key[-5:-3] == "i-" else 1e-3)
    seen = evidence.frequency.get(key, 0)
    meant = seen - accented * TYPO_SHARE * (1 if is_word else 3)
    floor = min(seen or UNSEEN, _lemma_frequency(key, evidence) / 20 + UNSEEN / 4) if is_word else UNSEEN / 50
    return max(meant, floor, seen / 100)


def _lemma_frequency(key: str, evidence: Evidence) -> float:
    """Brazilian writing hardly uses the second person: `tu varias`, `vós papeis`."""
    is_second_person = evidence.verbs.get(key) and key.endswith(("as", "es", "is"))
    return evidence.siblings.get(key, 0) * (0.02 if is_second_person else 1)


def _kind(key: str, rivals: list[str], evidence: Evidence) -> lexicon.Kind:
    form, counts = rivals[0], evidence.counts
    common, names = evidence.spellings.get(key, set()), evidence.names.get(key, set())
    frequency, on_the_web = evidence.of(form), evidence.frequency.get(key, 0)
    is_valid = key in common
    is_english = key in evidence.english
    if is_english and not is_valid and on_the_web > frequency * 0.3:
        return lexicon.LOANWORD
    if "-" in key:  # `usa-lo` is valid, as `tu usas` with a pronoun, and nobody in Brazil writes it.
        is_sure = len(rivals) == 1 and (not is_valid or "í" not in form)
        return lexicon.CERTAIN if is_sure else lexicon.AMBIGUOUS
    is_in_use = counts[key] > 1 + counts[form] / 50 or on_the_web > frequency * (0.1 if is_valid else 0.5)
    floor_for_length = 3e-7 if len(key) < 6 else 0
    is_too_rare = frequency < (3e-6 if is_valid or is_english else floor_for_length)
    is_unheard_of = form not in evidence.frequency and (key in evidence.abroad or not REGULAR.search(form))
    if len(rivals) > 1 or form not in common or is_too_rare or is_unheard_of:
        return lexicon.AMBIGUOUS
    if is_in_use or (is_valid and evidence.siblings.get(key, 0) > LIVING):
        is_rare = (
            counts[key] <= 2 + counts[form] / 30
            and on_the_web < frequency * 0.16
            and _lemma_frequency(key, evidence) < frequency * RARE_VERB
        )
        return lexicon.RARELY_PLAIN if is_rare else lexicon.AMBIGUOUS
    abroad = evidence.in_english.get(key, 0)
    if is_english or abroad > frequency:
        return lexicon.CERTAIN_UNLESS_ENGLISH
    capital = key.capitalize()
    is_name = key in names or abroad > frequency / 8 or counts[capital] > 1 + counts[form] / 100
    return lexicon.CERTAIN_UNLESS_NAME if is_name else lexicon.CERTAIN


def compile_lexicon(evidence: Evidence) -> None:
    foreign = {word for word, frequency in evidence.abroad.items() if frequency > 2e-7} | evidence.english
    keys = {
        key
        for key in (*evidence.worth_storing, *foreign)
        if key.isascii() and is_word(key) and (len(key) > 1 or key in "aeo")
    }
    words = [describe(key, evidence) for key in sorted(keys)]
    # A verb with a pronoun matters only where it takes an accent.
    words = [word for word in words if word.forms or "-" not in word.key]
    words += [
        Word(key, lexicon.CERTAIN_UNLESS_ENGLISH, "j", 0, (Form(form, 2, "j"),))
        for key, form in PREFIXES.items()
    ]
    trie = marisa_trie.Trie(map(lexicon.encode, words), num_tries=4)
    trie.save(str(lexicon.DATA / lexicon.FILE))
    print(len(words), "words", Counter(word.kind for word in words))


if __name__ == "__main__":
    given = arguments(__doc__)
    compile_lexicon(Evidence(given.corpus, given.nltk))
