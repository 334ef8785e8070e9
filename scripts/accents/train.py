"""Trains weights.bin: a softmax over each ambiguous word's spellings, fitted with Adagrad."""

import random
from array import array

import numpy as np
from sources import arguments, training_text

from arreio.accents import lexicon, ranker
from arreio.accents.prose import mask
from arreio.accents.tokens import Tokens

EPOCHS = 4
BATCH = 256
RATE = 0.04
DROPOUT = 0.2
"""The share of features that each step hides, so that no rare one is trusted alone."""
KEEP_EASY = 0.15
"""Of `de`, `que` and the like written plain, which would otherwise be most of the examples."""


def examples(corpus, nltk):
    """One row for each accented form of each example."""
    words_of, chance = lexicon.Lexicon(), random.Random(0)
    slots, priors, truths, sizes, weights = array("i"), array("f"), array("f"), array("i"), array("f")
    for _, source_weight, text in training_text(corpus, nltk):
        tokens = Tokens(mask(text)).texts
        words = [words_of[token] for token in tokens]
        for at, word in enumerate(words):
            if word.kind not in lexicon.RANKED:
                continue
            written, weight = tokens[at].lower(), source_weight
            if written != word.key and all(written != form.text for form in word.forms):
                continue  # Spelt by the rules before 2009, or misspelt.
            if written == word.key and word.forms[0].prior <= -5:
                if chance.random() > KEEP_EASY:
                    continue
                weight /= KEEP_EASY
            found = ranker.features(words, at, not tokens[at].islower())
            for form in word.forms:
                slots.extend([each + shift for shift in ranker.shifts(word, form) for each in found])
                priors.append(form.prior)
                truths.append(written == form.text)
            sizes.append(len(word.forms))
            weights.append(weight)
    return np.array(slots).reshape(len(priors), -1), *map(np.array, (priors, truths, sizes, weights))


def fit(slots, priors, truths, sizes, weights):
    chance = np.random.default_rng(0)
    table, squares = np.zeros(ranker.SIZE), np.full(ranker.SIZE, 0.02)
    firsts, width = np.cumsum(sizes) - sizes, slots.shape[1]
    for _ in range(EPOCHS):
        for batch in np.array_split(chance.permutation(len(sizes)), len(sizes) // BATCH):
            owners = np.repeat(np.arange(len(batch)), sizes[batch])
            starts = np.cumsum(sizes[batch]) - sizes[batch]
            rows = firsts[batch][owners] + np.arange(len(owners)) - starts[owners]
            used = slots[rows]
            shown = (chance.random((len(rows), width)) > DROPOUT) / (1 - DROPOUT)
            odds = np.exp(np.clip(priors[rows] + (table[used] * shown).sum(axis=1), -30, 30))
            errors = (odds / (1 + np.bincount(owners, odds))[owners] - truths[rows]) * weights[batch][owners]
            touched, places = np.unique(used, return_inverse=True)
            gradient = np.bincount(places.ravel(), (errors[:, None] * shown).ravel())
            squares[touched] += gradient**2
            table[touched] -= RATE * gradient / np.sqrt(squares[touched])
    return table


def main():
    given = arguments(__doc__)
    table = fit(*examples(given.corpus, given.nltk))
    stored = np.clip(np.round(table * ranker.SCALE), -127, 127).astype(np.int8)
    (lexicon.DATA / ranker.FILE).write_bytes(stored.tobytes())


if __name__ == "__main__":
    main()
