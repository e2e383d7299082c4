"""Runs the grammar over tagged sentences: which spans are whose, in which step, and with what status."""

from typing import NamedTuple

import numpy as np

from medsift.arrays import Ints, Longs
from medsift.medication.linker import LARGEST_GROUP, Links, link_sigs
from medsift.medication.reasons import link_reasons
from medsift.medication.semantic import Reading
from medsift.medication.status import find_statuses
from medsift.medication.stepping import number_steps
from medsift.medication.story import Note
from medsift.medication.tags import Chunks, Flag, Tag, tag_set
from medsift.text.batch import TokenBatch
from medsift.text.spans import ReasonLinks

_DOSING = tag_set(Tag.DOSE, Tag.FREQUENCY, Tag.DURATION)


class Mentions(NamedTuple):
    reading: Reading
    chunks: Chunks
    drugs: Ints  # These three have a value per link, ordered by drug and then by span. The first two are chunks.
    spans: Ints
    steps: Ints
    statuses: Ints  # These two have a value per chunk.
    cues: Ints


def link(batch: TokenBatch, reading: Reading, reasons: ReasonLinks | None = None) -> Mentions:
    """`reasons` stand in for the grammar's links to the reasons that a learner found."""
    chunks, sections = reading.chunks, reading.sections
    size = len(chunks.tags)
    openings = np.zeros(len(batch.sentences), np.int32)
    openings[:-1] = batch.markers > 0
    openings[1:-1][sections.heading_firsts[1:] != sections.heading_firsts[:-1]] = 2
    openings[batch.document_sentences] = 2
    drugs, spans = np.empty((2, 2 * LARGEST_GROUP * size), np.int32)
    links = Links(drugs, spans, np.zeros(1, np.int32))
    link_sigs(chunks, openings, links)
    link_reasons(chunks, openings, np.zeros(size, np.int32), links)
    count = links.filled[0]
    pairs = drugs[:count].astype(np.int64) * size + spans[:count]
    pairs = np.sort(pairs if reasons is None else _with_reasons(chunks, pairs, reasons))
    is_new = np.ones(len(pairs), np.bool_)
    is_new[1:] = pairs[1:] != pairs[:-1]
    drugs, spans = np.array(np.divmod(pairs[is_new], size), np.int32)
    steps = np.zeros(len(drugs), np.int32)
    number_steps(chunks, drugs, spans, steps)
    has_sig = np.zeros(size, np.bool_)
    has_sig[drugs[_DOSING >> chunks.tags[spans] & 1 == 1]] = True
    documents = np.arange(len(batch.documents), dtype=np.int32).repeat(np.diff(batch.document_sentences))
    statuses = find_statuses(chunks, Note(sections.kinds, documents, has_sig))
    return Mentions(reading, chunks, drugs, spans, steps, *statuses)


def _with_reasons(chunks: Chunks, pairs: Longs, reasons: ReasonLinks) -> Longs:
    size = len(chunks.tags)
    is_reason = chunks.tags == Tag.PROBLEM.value
    is_learnt = is_reason & (chunks.flags & Flag.LEARNT.value != 0)
    drugs, spans = (np.minimum(chunks.stops.searchsorted(firsts, "right"), size - 1) for firsts in reasons)
    learnt = (drugs * size + spans)[(chunks.tags[drugs] == Tag.DRUG.value) & is_reason[spans]]
    return np.concatenate([pairs[~is_learnt[pairs % size]], learnt])
