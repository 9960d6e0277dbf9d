"""The memories and the streams of the sequential run."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any


class RunError(Exception):
    """The kernel does something that has no meaning on this data."""


@dataclass
class Array:
    """A view of `words`."""

    words: list[Any]
    shape: Sequence[int]
    strides: Sequence[int]
    offset: int = 0

    @staticmethod
    def of(words: list[Any], shape: Sequence[int], offset: int = 0) -> Array:
        return Array(words, shape, [math.prod(shape[d + 1 :]) for d in range(len(shape))], offset)

    def place(self, subscripts: Sequence[int]) -> int:
        position = self.offset
        for subscript, size, stride in zip(subscripts, self.shape, self.strides, strict=True):
            if not 0 <= subscript < size:
                raise RunError(f"the subscripts {list(subscripts)} lie outside {list(self.shape)}")
            position += subscript * stride
        return position

    def load(self, *subscripts: int) -> Any:
        return self.words[self.place(subscripts)]

    def store(self, word: Any, *subscripts: int) -> None:
        self.words[self.place(subscripts)] = word

    def copy_to(self, target: Array) -> None:
        for at in product(*map(range, self.shape)):
            target.store(self.load(*at), *at)


@dataclass
class Queue:
    """Without a bound. When it is empty, `source` gives a word from outside, or None."""

    source: Callable[[], Any] = lambda: None
    words: deque[Any] = field(default_factory=deque)
    #: The words that have come from `source`.
    drawn: list[Any] = field(default_factory=list)
    is_outside: bool = False

    def load(self, *_: int) -> Any:
        if self.words and not self.is_outside:
            return self.words.popleft()
        if (word := self.source()) is None:
            raise RunError("this reads a stream that has no word left")
        self.drawn.append(word)
        return word

    def store(self, word: Any, *_: int) -> None:
        self.words.append(word)
