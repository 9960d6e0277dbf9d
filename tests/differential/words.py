"""Words, which are the bits of a value as an unsigned integer, and their types."""

import math
import struct

import numpy as np

#: The bits of the exponent and of the fraction.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def width_of(element):
    return 64 if element == "index" else int(element.lstrip("bfi"))


def word_of(number, element):
    if element == "bf16":
        single = word_of(number, "f32")
        return (single + 0x7FFF + (single >> 16 & 1)) >> 16
    if element in FLOATS:
        size = width_of(element) // 8
        with np.errstate(over="ignore"):
            return int(np.array(number, f"f{size}").view(f"u{size}"))
    return int(number) % (1 << width_of(element))


def float_of(word, element):
    if element == "bf16":
        return float_of(word << 16, "f32")
    size = width_of(element) // 8
    return struct.unpack({2: "<e", 4: "<f", 8: "<d"}[size], word.to_bytes(size, "little"))[0]


def distance(one, other, element):
    """In units of the last place. All NaNs are one, and None, an unknown word, equals no other."""
    if one is None or other is None:
        return math.inf
    if element not in FLOATS:
        return 0 if one == other else math.inf
    if any(nans := [math.isnan(float_of(each, element)) for each in (one, other)]):
        return 0 if all(nans) else math.inf
    sign = 1 << width_of(element) - 1
    one, other = (sign - 1 - each if each & sign else each for each in (one, other))
    return abs(one - other)
