"""Turns linked mentions into Medication objects. This is the only part of the engine that makes Python objects."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from medsift.arrays import Longs
from medsift.document import STATUSES, Dosage, DrugCode, Medication, Regimen, Span
from medsift.medication.mentions import Mentions
from medsift.medication.status import BY_HEADING
from medsift.medication.tags import SIG, Flag, Tag
from medsift.text.batch import TokenBatch
from medsift.text.sections import SECTIONS
from medsift.text.words import Gap

# From a mention's drug, lexicon terms, whether they are corrections, steps, reasons and note to its values and code.
Enricher = Callable[
    [Span, tuple[str, ...], bool, tuple[Regimen, ...], tuple[Span, ...], str],
    tuple[tuple[Dosage, ...], DrugCode | None],
]
Marks = Mapping[int, tuple[float | None, tuple[str, ...]]]  # A span's confidence and voters, by its first token.

_SECTION_NAMES = (None, *SECTIONS[1:])
_SPELLED, _GUESSED, _PROBLEM = Flag.SPELLED.value, Flag.GUESSED.value, Tag.PROBLEM.value
_SLOTS = np.array([0, 0, 0, 1, 2, 3, -1, 4])  # By tag, its place among a Regimen's fields.


def to_medications(
    batch: TokenBatch, mentions: Mentions, names: Sequence[str], marks: Marks, enrich: Enricher | None
) -> list[tuple[Medication, ...]]:
    chunks, sections, partners = mentions.chunks, mentions.reading.sections, mentions.reading.partners
    places = (chunks.tags == Tag.DRUG.value).nonzero()[0]
    if not len(places):
        return [()] * len(batch.documents)
    firsts, sentences, flags, cues = (
        chunks.firsts[places],
        chunks.sentences[places],
        chunks.flags[places],
        mentions.cues[places],
    )
    cued = cues != -1
    by_heading = cues == BY_HEADING
    cue_firsts = np.where(by_heading, sections.heading_firsts[sentences], chunks.firsts[cues])[cued]
    cue_stops = np.where(by_heading, sections.heading_stops[sentences], chunks.stops[cues])[cued]
    fields = np.concatenate([places, mentions.spans])
    spans = _spans(
        batch,
        np.concatenate([chunks.firsts[fields], cue_firsts]),
        np.concatenate([chunks.stops[fields], cue_stops]),
        marks,
        len(fields),
    )
    linked, status_cues = spans[len(places) : len(fields)], iter(spans[len(fields) :])
    slots, steps = _SLOTS[chunks.tags[mentions.spans]].tolist(), mentions.steps.tolist()
    opens_line = (chunks.tags[places - 1] == Tag.END.value) & (
        (chunks.gaps[places] >= Gap.LINE.value) | (batch.markers[sentences] > 0)
    )
    has_sig = (SIG | 1 << Tag.END) >> chunks.tags[places + 1].astype(np.int64) & 1
    is_listed = (flags & Flag.IN_LIST.value != 0) | (opens_line & (has_sig == 1))
    documents = batch.document_tokens.searchsorted(firsts, "right") - 1

    medications = []
    row = 0
    for drug, first, entry, flag, stop, status, has_cue, section, listed, document in zip(
        spans,
        firsts.tolist(),
        chunks.entries[places].tolist(),
        flags.tolist(),
        mentions.drugs.searchsorted(places, "right").tolist(),
        mentions.statuses[places].tolist(),
        cued.tolist(),
        sections.kinds[sentences].tolist(),
        is_listed.tolist(),
        documents.tolist(),
        strict=False,
    ):
        regimens, reasons = _steps(linked, slots, steps, row, stop) if stop > row else ((), ())
        row = stop
        terms = () if entry < 0 else _terms(names, (entry, *partners[first])) if first in partners else (names[entry],)
        found_by: Literal["lexicon", "spelling", "context"]
        found_by = "context" if flag & _GUESSED else "spelling" if flag & _SPELLED else "lexicon"
        dosage, code = (
            enrich(drug, terms, found_by == "spelling", regimens, reasons, batch.documents[document].text)
            if enrich
            else ((), None)
        )
        medications.append(
            Medication(
                drug, regimens, reasons, STATUSES[status], next(status_cues) if has_cue else None, _SECTION_NAMES[section],
                "list" if listed else "narrative", found_by, "/".join(terms) or None, dosage, code,
            )
        )  # fmt: skip
    return [
        tuple(medications[first:stop]) for first, stop in pairwise(firsts.searchsorted(batch.document_tokens).tolist())
    ]


def _spans(batch: TokenBatch, firsts: Longs, stops: Longs, marks: Marks, marked: int) -> list[Span]:
    offsets = batch.document_chars[batch.document_tokens.searchsorted(firsts, "right") - 1]
    starts, ends = batch.starts[firsts], batch.ends[stops - 1]
    texts = map(batch.text.__getitem__, map(slice, starts.tolist(), ends.tolist()))
    extents = (starts - offsets).tolist(), (ends - offsets).tolist(), texts
    if not marks:
        return list(map(Span, *extents))
    opinions = [marks.get(first, (None, ())) for first in firsts[:marked].tolist()] + [(None, ())] * (
        len(firsts) - marked
    )
    return [
        Span(start, end, text, confidence=confidence, voters=voters)
        for start, end, text, (confidence, voters) in zip(*extents, opinions, strict=True)
    ]


def _steps(
    spans: list[Span], slots: list[int], steps: list[int], first: int, stop: int
) -> tuple[tuple[Regimen, ...], tuple[Span, ...]]:
    regimens: tuple[Regimen, ...] = ()
    reasons: tuple[Span, ...] = ()
    fields: list[tuple[Span, ...]] = []
    step = -1
    for row in range(first, stop):
        slot = slots[row]
        if slot < 0:
            reasons += (spans[row],)
            continue
        if steps[row] != step:
            if fields:
                regimens += (Regimen(*fields, step & 1 == 1),)  # type: ignore[arg-type, misc]
            step, fields = steps[row], [(), (), (), (), ()]
        fields[slot] += (spans[row],)
    return (*regimens, Regimen(*fields, step & 1 == 1)) if fields else (), reasons  # type: ignore[arg-type, misc]


def _terms(names: Sequence[str], entries: tuple[int, ...]) -> tuple[str, ...]:
    """The terms of a name with several parts. If one part is not known, neither is the whole."""
    if min(entries) < 0:
        return ()
    terms = tuple(dict.fromkeys(names[entry] for entry in entries))
    return tuple(term for term in terms if term != "insulin") or terms  # In "Lantus insulin" it only names the kind.
