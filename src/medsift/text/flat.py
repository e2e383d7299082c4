"""Making one flat set of spans, with the labels and on the tokens that a caller wants."""

from collections.abc import Sequence

import numpy as np

from medsift.text.batch import TokenBatch
from medsift.text.spans import TokenSpans, joined


def flatten(ordered: TokenSpans) -> TokenSpans:
    """Of spans that overlap, keep the more confident; then the longer, the earlier, and the type that sorts first."""
    if not np.count_nonzero(ordered.firsts[1:] < ordered.stops[:-1]):
        return ordered
    meets = np.zeros(len(ordered.firsts) + 1, np.bool_)
    meets[1:-1] = ordered.firsts[1:] < np.maximum.accumulate(ordered.stops[:-1])
    is_contested = meets[:-1] | meets[1:]
    return joined([ordered.select(~is_contested), _contest(ordered.select(is_contested))])


def _contest(spans: TokenSpans) -> TokenSpans:
    doubts = -np.nan_to_num(spans.confidences, nan=-1)
    ranked = np.lexsort((spans.labels, spans.firsts, spans.firsts - spans.stops, doubts))
    taken = bytearray(int(spans.stops.max(initial=0)))
    kept = np.zeros(len(ranked), np.bool_)
    for span, first, stop in np.column_stack((ranked, spans.firsts[ranked], spans.stops[ranked])).tolist():
        if taken.find(1, first, stop) < 0:
            taken[first:stop], kept[span] = b"\1" * (stop - first), True
    return spans.select(kept)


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
    return flatten(spans._replace(firsts=firsts, stops=stops).select(in_one_sentence & (firsts < stops)))
