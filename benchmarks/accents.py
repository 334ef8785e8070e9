"""The accent auditor on text that it was not trained on, and its speed beside `hunspell -l`.

python benchmarks/accents.py FILE…   (correct Portuguese, one sentence a line)
"""

import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from arreio.accents import lexicon
from arreio.accents.audit import Auditor, Policy, Source
from arreio.accents.document import ProseDocument
from arreio.accents.judge import Judge
from arreio.accents.letters import composed, strip_accents
from arreio.accents.objections import Objections

SENTENCES_PER_DOCUMENT = 40
WORD = re.compile(r"[^\W\d_]+")
ARREIO = Path(sys.executable).with_name("arreio")


def documents(text):
    lines = composed(text).splitlines()
    for first in range(0, len(lines), SENTENCES_PER_DOCUMENT):
        yield "\n\n".join(lines[first : first + SENTENCES_PER_DOCUMENT])


def damage(text, share, chance):
    return WORD.sub(lambda found: strip_accents(found[0]) if chance.random() < share else found[0], text)


def score(auditor, right, given, tally, mistakes):
    """A loss is a word that differs from the right text. A name raised once covers its other places."""
    starts = [0, *(found.end() for found in re.finditer("\n", given))]
    covered, names = {}, set()
    for entry in auditor.audit(Source(given)).entries:
        if entry.verdict == "SKIP":
            continue
        offset = starts[entry.line - 1] + entry.column - 1
        tally[entry.verdict] += 1
        is_right = right[offset : offset + len(entry.original)] == entry.replacement
        covered[offset] = "fixed" if is_right else "raised"
        if entry.verdict == "FIX" and not is_right:
            tally["wrong"] += 1
            mistakes.append(("wrong FIX", entry.original, right[max(0, offset - 30) : offset + 30]))
        if entry.verdict == "REVIEW" and given == right:
            mistakes.append(("needless REVIEW", entry.original, entry.context))
        if entry.reason.startswith("may be a name"):
            names.add(entry.original)
    for found in WORD.finditer(given):
        tally["words"] += 1
        if found[0] != right[found.start() : found.end()]:
            fate = covered.get(found.start(), "named" if found[0] in names else "missed")
            tally.update(["losses", fate])
            if fate != "fixed":
                mistakes.append((fate, found[0], right[max(0, found.start() - 30) : found.end() + 30]))


def rank(auditor, right, tally, mistakes):
    document = ProseDocument("-", strip_accents(right), auditor.lexicon)
    judge = Judge(Objections(document, auditor.odds), auditor.ranker, (), True, {})
    for at, word in enumerate(document.words):
        if word.kind in lexicon.RANKED:
            offset = document.tokens.offset(at)
            is_right = judge.ranked(at)[0][1] == right[offset : offset + len(word.key)].lower()
            tally["ambiguous"] += 1
            if is_right:
                tally["top"] += 1
            else:
                mistakes.append(("misranked", word.key, right[max(0, offset - 40) : offset + 40]))


def quality(text):
    auditor, chance = Auditor(Policy()), random.Random(1)
    bare, some, none, ranks = Counter(), Counter(), Counter(), Counter()
    mistakes = {"bare": [], "some": [], "none": [], "ranks": []}
    for right in documents(text):
        score(auditor, right, strip_accents(right), bare, mistakes["bare"])
        for _ in range(5):
            score(auditor, right, damage(right, 1 / 20, chance), some, mistakes["some"])
        score(auditor, right, right, none, mistakes["none"])
        rank(auditor, right, ranks, mistakes["ranks"])
    rows = [
        ("all stripped: FIX precision, %", 100 - 100 * bare["wrong"] / bare["FIX"], ">=", 99.9),
        ("all stripped: FIX recall, %", 100 * bare["fixed"] / bare["losses"], ">=", 72),
        ("all stripped: FIX or REVIEW, %", 100 - 100 * bare["missed"] / bare["losses"], ">=", 97),
        ("1 in 20 stripped: FIX or REVIEW, %", 100 - 100 * some["missed"] / some["losses"], ">=", 92),
        ("correct: FIX per 10,000 words", 10_000 * none["FIX"] / none["words"], "<=", 0.2),
        ("correct: REVIEW per 1,000 words", 1000 * none["REVIEW"] / none["words"], "<=", 1),
        ("ambiguous: top candidate right, %", 100 * ranks["top"] / ranks["ambiguous"], ">=", 98.5),
    ]
    return rows, mistakes


def seconds(command, runs):
    def once():
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(runs))


def speed(text):
    """Whole commands, start-up included, on the text repeated to at least 100,000 words."""
    text *= 1 + 100_000 // len(text.split())
    with tempfile.TemporaryDirectory() as folder:
        texts = {"short": "Voce esta bem?\n", "correct": text, "stripped": strip_accents(text)}
        texts["ten"] = texts["stripped"] * 10
        ours = {}
        for name, content in texts.items():
            Path(folder, f"{name}.md").write_text(content, "utf-8")
            runs = 9 if name == "short" else 3
            ours[name] = seconds([ARREIO, "accents", "--check", "--json", f"{folder}/{name}.md"], runs)
        growth = (ours["ten"] - ours["short"]) / (ours["stripped"] - ours["short"])
        rows = [
            ("a short file, ms", 1000 * ours["short"], "<=", 200),
            ("ten times the size, times", growth, "<=", 12),
        ]
        for name in ("correct", "stripped") if shutil.which("hunspell") else ():
            theirs = seconds(["hunspell", "-i", "utf-8", "-d", "pt_BR", "-l", f"{folder}/{name}.md"], 3)
            rows.append((f"{name} text: speed over hunspell -l", theirs / ours[name], ">=", 1))
    return rows


def show(title, rows):
    print(title)
    missed = False
    for name, value, sign, target in rows:
        is_met = value >= target if sign == ">=" else value <= target
        missed |= not is_met
        print(f"  {name:40} {value:8.2f}  {sign} {target}{'' if is_met else '  MISSED'}")
    return missed


if __name__ == "__main__":
    given = {name: Path(name).read_text("utf-8") for name in sys.argv[1:]} or sys.exit(__doc__)
    whole = "".join(given.values())
    for name, text in given.items():
        rows, mistakes = quality(text)
        show(f"{name}, {len(text.split())} words", rows)
        wrong = Counter(word for kind, word, _ in mistakes["bare"] if kind == "wrong FIX")
        print("  Fixes that differ from the text, which may have errors of its own:", dict(wrong))
    sys.exit(show("All together", quality(whole)[0] + speed(whole)))
