"""What each member found, and how that bears on any one span."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from medsift.arrays import Bools, Floats, Ints, Longs
from medsift.taggers.by_type import flatten
from medsift.text.batch import TokenBatch
from medsift.text.spans import TokenSpans, joined

MOST_MEMBERS = 30  # Each has a bit of `TokenSpans.voters`.


class Stance(IntEnum):
    """Models store these numbers."""

    SILENT = 0
    AGREES = 1
    OTHER_ENDS = 2
    OTHER_TYPE = 3
    NOT_ASKED = 4


@dataclass(frozen=True)
class Ballots:
    batch: TokenBatch
    labels: Sequence[str]
    spans: Mapping[str, TokenSpans]  # By member. One member's do not overlap.
    context: Ints | None = None  # For each token, a class of surroundings in which members may deserve more trust.
    asked: Mapping[str, Bools] = field(default_factory=dict)  # The sentences that a member read, if not all.

    def candidates(self) -> TokenSpans:
        """Every span that some member proposed, once."""
        return distinct(joined([spans._replace(voters=None) for spans in self.spans.values()]))

    def stances(self, spans: TokenSpans) -> tuple[Longs, Floats]:
        """For each span and member: a Stance, and the confidence of the member's own span there, or NaN."""
        stance = np.empty((len(spans.firsts), len(self.spans)), np.int64)
        confidence = np.empty(stance.shape, np.float32)
        sentences = self.batch.sentences.searchsorted(spans.firsts, "right") - 1
        for member, (name, own) in enumerate(self.spans.items()):
            stance[:, member], confidence[:, member] = stances(spans, own)
            if name in self.asked:
                stance[~self.asked[name][sentences], member] = Stance.NOT_ASKED.value
        return stance, confidence


def stances(spans: TokenSpans, own: TokenSpans) -> tuple[Longs, Floats]:
    """How `own`, which do not overlap each other, stand to each of `spans`, and with what confidence."""
    if not len(own.firsts):
        return np.zeros(len(spans.firsts), np.int64), np.full(len(spans.firsts), np.nan, np.float32)
    nearest = np.minimum(own.stops.searchsorted(spans.firsts, "right"), len(own.firsts) - 1)
    firsts, stops, same_type = own.firsts[nearest], own.stops[nearest], own.labels[nearest] == spans.labels
    overlaps = (firsts < spans.stops) & (spans.firsts < stops)
    agrees = same_type & (firsts == spans.firsts) & (stops == spans.stops)
    stance = (Stance.OTHER_TYPE.value - same_type.astype(np.int64) - agrees) * overlaps
    return stance, np.where(overlaps, own.confidences[nearest], np.float32(np.nan))


def are_among(spans: TokenSpans, others: TokenSpans) -> Bools:
    matches: Bools = stances(spans, others)[0] == Stance.AGREES.value
    return matches


def voter_bits(stance: Longs) -> Ints:
    bits: Ints = ((stance == Stance.AGREES.value) << np.arange(stance.shape[1])).sum(axis=1, dtype=np.int32)
    return bits


def distinct(ordered: TokenSpans) -> TokenSpans:
    is_new = np.ones(len(ordered.firsts), np.bool_)
    is_new[1:] = False
    for column in ordered[:3]:
        is_new[1:] |= column[1:] != column[:-1]  # type: ignore[index]
    return ordered.select(is_new)


def without_overlaps(ordered: TokenSpans) -> TokenSpans:
    """`flatten`, which is then spared the many spans that overlap nothing."""
    meets = np.zeros(len(ordered.firsts) + 1, np.bool_)
    meets[1:-1] = ordered.firsts[1:] < np.maximum.accumulate(ordered.stops[:-1])
    if not meets.any():
        return ordered
    is_contested = meets[:-1] | meets[1:]
    return joined([ordered.select(~is_contested), flatten(ordered.select(is_contested))])


def relabelled(spans: TokenSpans, own: Sequence[str], labels: Sequence[str]) -> TokenSpans:
    """Spans whose labels index `own`, with labels that index `labels`. Other types are left out."""
    if own == labels:
        return spans
    numbers = np.array([labels.index(name) if name in labels else -1 for name in own], np.int32)[spans.labels]
    return spans._replace(labels=numbers).select(numbers >= 0)


def onto_tokens(batch: TokenBatch, own: TokenBatch, spans: TokenSpans) -> TokenSpans:
    """Spans over `own`, as spans over the same text's other tokens."""
    if own is batch:
        return spans
    firsts, stops = batch.covering(own.starts[spans.firsts], own.ends[spans.stops - 1])
    in_one_sentence = batch.sentences.searchsorted(firsts, "right") == batch.sentences.searchsorted(stops, "left")
    return without_overlaps(spans._replace(firsts=firsts, stops=stops).select(in_one_sentence & (firsts < stops)))
