"""Errors sorted as in table 3 of Torii et al. 2014, with boundary errors split by their direction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from medsift.document import Document, Entity
from medsift.formats.reading import entity_at
from medsift.scoring.matching import Bounds, Key, Mode, Stretches, scored_spans
from medsift.scoring.pairing import pair

Kind = Literal["type confusion", "too short", "too long", "shifted", "no detection", "spurious"]
KINDS: tuple[Kind, ...] = get_args(Kind)
BOUNDARY_KINDS: tuple[Kind, ...] = ("too short", "too long", "shifted")


class Mistake(NamedTuple):
    """A gold span with no exact match, or a wrong prediction that touches no such span."""

    kind: Kind
    label: str  # The gold span's or, if there is none, the prediction's.
    document: str
    gold: Entity | None
    predicted: Entity | None


def find_mistakes(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    mode: Mode = "conlleval",
    *,
    types: Sequence[str] | None = None,
) -> list[Mistake]:
    """Mistakes in the order of the text. Matching is exact; `mode` says only whether repaired entities count."""
    mistakes = []
    for expected, given in pair(gold, predicted):
        wanted, found = scored_spans(expected, given, mode)
        own = _sorted_out(wanted - found, found - wanted)
        for kind, missed, extra in sorted(own, key=lambda each: each[1] or each[2] or ()):
            spans = [None if key is None else entity_at(expected.text, (key[:2],), key[2]) for key in (missed, extra)]
            mistakes.append(Mistake(kind, next(filter(None, spans)).label, expected.id, spans[0], spans[1]))
    return mistakes if types is None else [mistake for mistake in mistakes if mistake.label in types]


def _sorted_out(missed: set[Key], extra: set[Key]) -> Iterator[tuple[Kind, Key | None, Key | None]]:
    label_at = {(start, end): label for start, end, label in sorted(extra)}
    by_label: dict[str, list[Bounds]] = defaultdict(list)
    for start, end, label in extra:
        by_label[label].append((start, end))
    of_label, of_any = {label: Stretches(own) for label, own in by_label.items()}, Stretches(label_at)
    for key in missed:
        start, end, label = key
        if (start, end) in label_at:
            yield "type confusion", key, (start, end, label_at[start, end])
        elif label in of_label and (near := of_label[label].touching(start, end)):
            is_inside, is_around = start <= near[0] and near[1] <= end, near[0] <= start and end <= near[1]
            yield "too short" if is_inside else "too long" if is_around else "shifted", key, (*near, label)
        elif near := of_any.touching(start, end):
            yield "type confusion", key, (*near, label_at[near])
        else:
            yield "no detection", key, None
    gaps = Stretches(key[:2] for key in missed)
    yield from (("spurious", None, key) for key in extra if not gaps.touching(*key[:2]))


def count_mistakes(mistakes: Iterable[Mistake]) -> dict[str, dict[str, int]]:
    """For each label, the count of every kind, and under "boundary" that of the BOUNDARY_KINDS together."""
    counts = Counter((mistake.label, mistake.kind) for mistake in mistakes)
    return {
        label: {str(kind): counts[label, kind] for kind in KINDS}
        | {"boundary": sum(counts[label, kind] for kind in BOUNDARY_KINDS)}
        for label in sorted({label for label, _ in counts})
    }
