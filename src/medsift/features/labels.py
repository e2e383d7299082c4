"""Spans as one state per token, and back."""

import numpy as np

from medsift.arrays import Ints
from medsift.errors import InputError
from medsift.text.spans import TokenSpans

SCHEMES = ("bio", "bioes")
BEGIN, INSIDE, END, SINGLE = range(4)


class LabelScheme:
    """State 0 is O. Each type then has its B and I, and in "bioes" its E and S."""

    def __init__(self, types: int, name: str = "bio") -> None:
        if name not in SCHEMES:
            raise InputError(f"unknown label scheme {name!r}; choose from {', '.join(SCHEMES)}")
        self.name = name
        self.width = 2 if name == "bio" else 4
        self.types, self.places = np.divmod(np.arange(-1, types * self.width, dtype=np.int32), self.width)
        self.places[0] = -1
        self.continues = (self.places == INSIDE) | (self.places == END)
        self.can_continue = (self.places == BEGIN) | (self.places == INSIDE)
        self.can_start = ~self.continues
        self.can_end = ~self.can_continue | (name == "bio")
        same_type = self.types[:, None] == self.types
        self.allowed = np.where(self.continues, self.can_continue[:, None] & same_type, self.can_end[:, None])

    def __len__(self) -> int:
        return len(self.types)

    def encode(self, spans: TokenSpans, tokens: int) -> Ints:
        """The states of `tokens` tokens, given spans that do not overlap."""
        bases = 1 + spans.labels * self.width
        steps = np.zeros(tokens + 1, np.int32)
        steps[spans.firsts] = bases + INSIDE
        steps[spans.stops] -= bases + INSIDE
        states = steps[:-1].cumsum(dtype=np.int32)
        states[spans.firsts] = bases + BEGIN
        if self.name == "bioes":
            states[spans.stops - 1] = bases + np.where(spans.stops - spans.firsts == 1, SINGLE, END)
        return states

    def decode(self, states: Ints, sentences: Ints) -> tuple[Ints, Ints, Ints]:
        """The firsts, stops and types of the spans. A state that has nothing to continue starts one, as in conlleval."""
        types = self.types[states]
        joined = np.zeros(len(states) + 1, np.bool_)
        joined[1:-1] = self.can_continue[states[:-1]] & self.continues[states[1:]] & (types[:-1] == types[1:])
        joined[sentences] = False
        firsts = np.flatnonzero((types >= 0) & ~joined[:-1]).astype(np.int32)
        stops = np.flatnonzero((types >= 0) & ~joined[1:]).astype(np.int32) + 1
        return firsts, stops, types[firsts]
