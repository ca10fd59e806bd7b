"""Sentences whose verb agrees with a noun far back: "the cat , which ate the dogs ... ," and then `was`."""

import random
from collections.abc import Sequence

from lab import write_lines

NOUNS = ["cat", "dog", "bird", "cook", "pilot", "farmer"]
VERBS = ["ate", "saw", "chased", "found"]
LINKS = ["near", "behind", "and", "with"]


def sentence(dice: random.Random, distance: int) -> str:
    """So many words stand between the subject and the verb, and their nouns are of either number."""
    is_plural = dice.random() < 0.5
    clause = [",", "which", dice.choice(VERBS)]
    while len(clause) < distance:
        clause += ["the", dice.choice(NOUNS) + dice.choice(["", "s"]), dice.choice(LINKS)]
    subject = dice.choice(NOUNS) + "s" * is_plural
    return f"the {subject} {' '.join(clause[: distance - 1])} ,\t{'were' if is_plural else 'was'}"


def write_sentences(name: str, count: int, distances: Sequence[int]) -> str:
    """The file's name seeds it."""
    dice = random.Random(name)
    return write_lines(name, (sentence(dice, dice.choice(distances)) for _ in range(count)))
