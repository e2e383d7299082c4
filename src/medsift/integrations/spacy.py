"""spaCy components, found by entry point: `medsift_medications` and `medsift_entities`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

# spaCy imports this module for every pipeline that anyone makes, so the rest of medsift waits until it is used.
if TYPE_CHECKING:
    from medsift.batch.annotator import Annotator

# Records are plain dicts, so that a Doc survives `to_bytes`, DocBin and `n_process`.
for _name in ("medsift_medications", "medsift_entities"):
    Doc.set_extension(_name, default=None, force=True)
Span.set_extension("medsift", default=None, force=True)


@dataclass
class Component:
    annotator: "Annotator"
    set_ents: bool

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        from medsift.document import Document
        from medsift.formats.jsonl import to_record

        rest = iter(stream)
        while docs := list(islice(rest, batch_size)):
            found = self.annotator([Document(str(number), doc.text) for number, doc in enumerate(docs, 1)])
            for doc, document in zip(docs, found, strict=True):
                self._annotate(doc, to_record(document, text=False)[self.annotator.finds])
                yield doc

    def _annotate(self, doc: Doc, records: list[dict[str, Any]]) -> None:
        key = f"medsift_{self.annotator.finds}"
        doc._.set(key, records)
        spans = []
        for record in records:
            place = record.get("drug", record)
            # spaCy's tokens can be wider than ours; the record keeps the exact offsets.
            span = doc.char_span(place["start"], place["end"], record.get("label", "drug"), alignment_mode="expand")
            if span is not None:
                span._.medsift = record
                spans.append(span)
        doc.spans[key] = spans
        if self.set_ents:
            free = [span for span in filter_spans(spans) if not any(token.ent_type for token in span)]
            doc.set_ents(free, default="unmodified")


@Language.factory("medsift_medications")
def make_medications(
    nlp: Language,
    name: str,
    model: str | None = None,
    terms: str | None = None,
    vocabulary: str | None = None,
    min_confidence: float = 0,
    set_ents: bool = True,
) -> Component:
    from medsift.batch.annotator import medication_annotator

    return Component(
        medication_annotator(model, terms=terms, vocabulary=vocabulary, min_confidence=min_confidence), set_ents
    )


@Language.factory("medsift_entities")
def make_entities(
    nlp: Language, name: str, model: str = "concepts", min_confidence: float = 0, set_ents: bool = True
) -> Component:
    from medsift.batch.annotator import entity_annotator

    return Component(entity_annotator(model, min_confidence=min_confidence), set_ents)
