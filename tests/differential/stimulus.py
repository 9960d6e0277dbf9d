"""The data that a kernel is run on."""

import math
import random
from typing import NamedTuple

import numpy as np

from tests.differential.words import FLOATS, width_of, word_of

DYNAMIC_SIZE, STREAM_WORDS = 16, 256


class Run(NamedTuple):
    """Fresh words for the memories and streams, and the scalars of calls that follow at once."""

    memories: dict
    calls: list


def small_word(rng, element):
    return word_of(rng.uniform(-2, 2) if element in FLOATS else rng.randrange(8), element)


def any_word(rng, element):
    """Of every size and often at a limit, but an `index` fits the narrowest port."""
    width, chance = width_of(element), rng.random()
    if element == "index":
        return rng.randrange(100)
    if element in FLOATS:
        if chance < 0.02:
            return word_of(rng.choice([0.0, -0.0, math.inf, -math.inf, math.nan]), element)
        return rng.getrandbits(width) if chance < 0.05 else small_word(rng, element)
    if chance < 0.15:
        return word_of(rng.choice([0, 1 << width - 1]) + rng.randint(-2, 2), element)
    if chance < 0.6:
        return rng.getrandbits(width)
    return word_of(rng.choice([1, -1]) * rng.getrandbits(rng.randint(1, width)), element)


def runs_of(signature, arguments=None, seed=0, draw=small_word):
    """Two runs, and for a pipelined function a third of calls that overlap.

    `arguments` gives, by position, a number, the numbers of a memory, or a function of the word's
    place. The others are drawn anew for each run.
    """
    rng, arguments = random.Random(seed), arguments or {}

    def words(position, count):
        element, given = signature.arguments[position].element, arguments.get(position)
        if given is None:
            return [draw(rng, element) for _ in range(count)]
        numbers = map(given, range(count)) if callable(given) else np.array(given, object).flat
        found = [word_of(each, element) for each in numbers]
        return found * count if len(found) == 1 else found

    def size(memory):
        count = math.prod(DYNAMIC_SIZE if each is None else each for each in memory.shape)
        return max(count, STREAM_WORDS) if memory.is_stream else count

    return [
        Run(
            {n: words(n, size(each)) for n, each in signature.memories.items()},
            [{n: words(n, 1)[0] for n in signature.scalars} for _ in range(calls)],
        )
        for calls in ([1, 1, 4] if signature.is_pipelined else [1, 1])
    ]
