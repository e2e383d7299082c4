"""Which spans are scored, and how many of them match."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from heapq import heappop, heappush
from itertools import accumulate
from typing import Literal

from msgspec.structs import replace

from medsift.document import Document, Medication, Span
from medsift.formats.tags import RepairedEntity

Mode = Literal["conlleval", "strict", "overlap", "left", "right"]
Bounds = tuple[int, int]
Key = tuple[int, int, str]  # Start, end and label.


def _ending_last(best: Bounds, other: Bounds) -> Bounds:
    return other if other[1] > best[1] else best


class Stretches:
    """Stretches of a text, which may overlap, to look others up in."""

    def __init__(self, stretches: Iterable[Bounds]) -> None:
        ordered = sorted(stretches)
        self._starts = [start for start, _ in ordered]
        self._furthest = list(accumulate(ordered, _ending_last))

    def touching(self, start: int, end: int) -> Bounds | None:
        """Of those that share a character with this stretch, the one that ends last."""
        before = bisect_left(self._starts, end)
        return self._furthest[before - 1] if before and self._furthest[before - 1][1] > start else None


def words_of(text: str) -> tuple[list[int], list[int]]:
    """The starts and ends of the words between spaces, which are i2b2's tokens."""
    words = list(re.finditer(r"\S+", text))
    return [word.start() for word in words], [word.end() for word in words]


def boundary_rule(gold: Document, predicted: Document) -> Callable[[Span], Bounds]:
    """Where a span counts as starting and ending in this pair of documents."""
    text = gold.text
    if gold.meta.get("whole_words") or predicted.meta.get("whole_words"):
        starts, ends = words_of(text)

        def whole_words(span: Span) -> Bounds:
            first, stop = bisect_right(ends, span.start), bisect_left(starts, span.end)
            return (starts[first], ends[stop - 1]) if first < stop else (span.start, span.end)

        return whole_words
    if gold.medications is None:
        return lambda span: (span.start, span.end)
    # The stop of "p.o." may also end the sentence, so labellers and systems differ on it for no reason.
    return lambda span: (span.start, span.end - (text[span.end - 1 : span.end] == "."))


def without_allergies(gold: Document, predicted: Document) -> tuple[Sequence[Medication], Sequence[Medication]]:
    """Both sides' medications, less the mentions that the gold calls allergies, which count only towards status."""
    bounds = boundary_rule(gold, predicted)
    allergies = Stretches(bounds(each.drug) for each in gold.medications or () if each.status == "allergy")
    wanted, found = (
        [each for each in side.medications or () if not allergies.touching(*bounds(each.drug))]
        for side in (gold, predicted)
    )
    return wanted, found


def scored_spans(gold: Document, predicted: Document, mode: Mode) -> tuple[set[Key], set[Key]]:
    """The gold and the predicted spans that a mode scores, each once."""
    wanted, found = gold.entities, predicted.labelled_spans()
    is_plain = gold.medications is None and not (gold.meta.get("whole_words") or predicted.meta.get("whole_words"))
    if mode in ("strict", "left", "right"):
        wanted, found = (tuple(e for e in side if type(e) is not RepairedEntity) for side in (wanted, found))
    if is_plain:
        return {(e.start, e.end, e.label) for e in wanted}, {(e.start, e.end, e.label) for e in found}
    bounds = boundary_rule(gold, predicted)
    if gold.medications is not None:
        gold_kept, predicted_kept = without_allergies(gold, predicted)
        wanted = replace(gold, medications=tuple(gold_kept)).labelled_spans()
        if predicted.medications is not None:
            found = replace(predicted, medications=tuple(predicted_kept)).labelled_spans()
        else:
            left_out = Stretches(map(bounds, set(gold.labelled_spans()) - set(wanted)))
            found = tuple(entity for entity in found if not left_out.touching(*bounds(entity)))
    return {(*bounds(e), e.label) for e in wanted}, {(*bounds(e), e.label) for e in found}


def matched_labels(wanted: set[Key], found: set[Key], mode: Mode) -> Iterable[str]:
    """The label of each pair in a largest one-to-one matching."""
    if mode == "overlap":
        return _overlapping(wanted, found)
    if mode in ("left", "right"):
        side = int(mode == "right")
        gold_edges, found_edges = (Counter((key[side], key[2]) for key in keys) for keys in (wanted, found))
        return [label for _, label in (gold_edges & found_edges).elements()]
    return [label for _, _, label in wanted & found]


def _overlapping(wanted: Collection[Key], found: Collection[Key]) -> list[str]:
    # The span that ends first takes, of those that it overlaps, the one that ends first: no choice leaves more.
    spans = sorted((end, start, label, side) for side, keys in enumerate((wanted, found)) for start, end, label in keys)
    waiting = sorted(range(len(spans)), key=lambda index: -spans[index][1])
    begun: dict[tuple[str, int], list[int]] = {}
    taken, labels = set[int](), []
    for index, (end, _, label, side) in enumerate(spans):
        while waiting and spans[waiting[-1]][1] < end:
            heappush(begun.setdefault(spans[waiting[-1]][2:], []), waiting.pop())
        rivals = begun.get((label, 1 - side), [])
        while rivals and index not in taken:
            if (rival := heappop(rivals)) > index:
                taken.update((index, rival))
                labels.append(label)
    return labels
