"""Word lists from random cascades of rewrite rules, compiled by pynini. The tests use them too."""

import random
import string

import pynini


def cascade(alphabet, generator):
    """An assimilation, then an insertion, then a deletion, each in a random context."""
    anything = pynini.union(*alphabet).closure()

    def some():
        return pynini.union(
            *generator.sample(alphabet, generator.randint(1, max(3, len(alphabet) // 4)))
        )

    changed, trigger, inserted, deleted = generator.sample(alphabet, 4)
    rules = [
        (pynini.cross(changed, trigger), "", trigger),
        (pynini.cross("", inserted), some(), some()),
        (pynini.cross(deleted, ""), some(), generator.choice([some(), "[EOS]"])),
    ]
    composed = anything
    for rule in rules:
        composed = (composed @ pynini.cdrewrite(*rule, anything)).optimize()
    return composed


def rules_of(seed, symbols):
    """The cascade behind `word_lists`, with its alphabet and the generator that drew it."""
    generator, alphabet = random.Random(f"cascade {seed}"), list(string.ascii_letters[:symbols])
    return cascade(alphabet, generator), alphabet, generator


def word_lists(seed, symbols=8, corrupted=0.0, sizes=(4500, 1000)):
    """Training pairs, test pairs, and the training rows in which one target symbol was replaced."""
    (rules, alphabet, generator), words = rules_of(seed, symbols), {}
    while len(words) < sum(sizes):
        words["".join(generator.choices(alphabet, k=generator.randint(1, 10)))] = None
    pairs = [
        (list(word), list((word @ rules).string()))
        for word in generator.sample(list(words), len(words))
    ]
    spoiled = generator.sample(range(sizes[0]), round(corrupted * sizes[0]))
    for row in spoiled:
        target = pairs[row][1]
        place = generator.randrange(len(target))
        target[place] = generator.choice([symbol for symbol in alphabet if symbol != target[place]])
    return pairs[: sizes[0]], pairs[sizes[0] :], spoiled
