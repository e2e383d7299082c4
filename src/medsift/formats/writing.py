"""What the corpus writers share: counting what a format cannot hold, and laying spans over tokens."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from medsift.document import ATTRIBUTES, Document, Entity, Tokens

Part = Literal["links", "status", "relations", "assertions", "concepts", "tokens"]
Runs = list[tuple[int, int, str]]
_BATCH_DOCUMENTS = 200


def count_unkept(document: Document, losses: Counter[str], keeps: Collection[Part]) -> None:
    """Count the parts of a document that a format has no place for."""
    medications, entities = document.medications or (), document.entities
    if "links" not in keeps:
        links = sum(len(medication.spans(field)) for medication in medications for field in ATTRIBUTES)
        losses["links from a field to its drug, dropped"] += links
    if "status" not in keeps:
        losses["statuses other than active, dropped"] += sum(each.status != "active" for each in medications)
    if "relations" not in keeps:
        losses["relations and events, dropped"] += len(document.relations) + len(document.meta.get("concept_links", ()))
    if "assertions" not in keeps:
        losses["assertions, dropped"] += sum(entity.assertion is not None for entity in entities)
    if "concepts" not in keeps:
        losses["concept identifiers, dropped"] += sum(entity.concept is not None for entity in entities)
    if document.medications is not None:
        losses["entities beside medication records, dropped"] += len(entities)
        losses["medications whose steps were merged"] += sum(len(each.regimens) > 1 for each in medications)
        losses["medications whose dosage values or codes were dropped"] += sum(
            bool(each.dosage or each.rxnorm) for each in medications
        )


def _runs_on_own_tokens(tokens: Tokens, entities: Sequence[Entity]) -> Runs | None:
    """The runs, if the entities are in order and each is whole tokens of one sentence."""
    if not entities:
        return []
    first_at = dict(zip(tokens.starts.tolist(), range(len(tokens.starts)), strict=True))
    stop_at = dict(zip(tokens.ends.tolist(), range(1, len(tokens.ends) + 1), strict=True))
    breaks = set(tokens.sentences.tolist())
    runs, previous = [], 0
    for entity in entities:
        first, stop = first_at.get(entity.start, -1), stop_at.get(entity.end, -1)
        if not previous <= first < stop or entity.fragments or not breaks.isdisjoint(range(first + 1, stop)):
            return None
        runs.append((first, stop, entity.label))
        previous = stop
    return runs


def tokenized(documents: Sequence[Document], losses: Counter[str]) -> Iterator[tuple[Document, Tokens, Runs]]:
    """Each document with tokens, and its spans changed as they must be to make flat runs of them."""
    from medsift.text.batch import tokenize  # Loads Numba, which most conversions do without.
    from medsift.text.spans import gold_spans

    batch = tokenize(documents)
    labels = sorted({entity.label for document in documents for entity in document.labelled_spans()})
    spans, changes = gold_spans(batch, labels)
    losses.update({f"spans {change}": count for change, count in changes.items()})
    bounds = spans.firsts.searchsorted(batch.document_tokens)
    for number, document in enumerate(documents):
        own, shift = spans.select(slice(*bounds[number : number + 2])), batch.document_tokens[number]  # type: ignore[arg-type]
        names = [labels[label] for label in own.labels.tolist()]
        runs = list(zip((own.firsts - shift).tolist(), (own.stops - shift).tolist(), names, strict=True))
        yield document, document.tokens or batch.tokens_of(number), runs


def flat_runs(documents: Iterable[Document], losses: Counter[str]) -> Iterator[tuple[Document, Tokens, Runs]]:
    """As `tokenized`, over a stream, and with no tokenizer where the spans already fit the corpus's tokens."""
    stream = iter(documents)
    while batch := list(islice(stream, _BATCH_DOCUMENTS)):
        fitting = [
            (document, document.tokens, runs)
            for document in batch
            if document.tokens and (runs := _runs_on_own_tokens(document.tokens, document.labelled_spans())) is not None
        ]
        yield from fitting if len(fitting) == len(batch) else tokenized(batch, losses)
