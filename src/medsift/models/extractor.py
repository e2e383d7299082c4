"""Joins a tagger to the linker, and gives each mention its dosage values and codes."""

from collections.abc import Iterable
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from medsift.document import FIELDS, Document, Dosage, DrugCode, Medication, Regimen, Span
from medsift.document.shown import Documents, Medications
from medsift.errors import InputError
from medsift.medication.dosage import dosage_of
from medsift.medication.engine import RuleEngine
from medsift.medication.lexicon import Lexicon
from medsift.medication.rxnorm import Vocabulary
from medsift.models import load, locate
from medsift.models.lexicons import lexicon_of, with_lexicons
from medsift.store import Stored
from medsift.taggers.base import Tagger, as_documents, restore
from medsift.taggers.rules import RuleTagger
from medsift.text.batch import TokenBatch, in_batches, tokenize
from medsift.text.flat import flatten
from medsift.text.spans import ReasonLinks, TokenSpans

DEFAULT_MODEL = "medications"


class Extractor:
    """Finds the medications in notes. It can be pickled, and shared by threads.

    `model` is a bundled model's name, a model file or a tagger; `terms` a file of terms to add and remove; and
    `vocabulary` a file made by `medsift vocab import`.
    """

    def __init__(
        self,
        model: str | PathLike[str] | Tagger | None = None,
        terms: str | PathLike[str] | None = None,
        vocabulary: str | PathLike[str] | None = None,
    ) -> None:
        self.tagger = model if isinstance(model, Tagger) else load(model or DEFAULT_MODEL)
        self.tagger.check_fitted()
        labels = [label.lower() for label in self.tagger.labels]
        if "drug" not in labels:
            raise InputError(f"the model finds {', '.join(self.tagger.labels)}, but no drug; use it with `medsift tag`")
        self._fields = np.array([FIELDS.index(label) if label in FIELDS else -1 for label in labels], np.int32)
        self.vocabulary = Vocabulary.load(Path(vocabulary)) if vocabulary else Vocabulary.bundled()

        @cache
        def extended(lexicon: Lexicon) -> Lexicon:
            lexicon = lexicon.with_drugs(self.vocabulary.extra_terms()) if vocabulary else lexicon
            return lexicon.with_terms_file(Path(terms)) if terms else lexicon

        @cache
        def packed(lexicon: Lexicon) -> Stored:
            return extended(lexicon).to_stored()

        self.engine = RuleEngine(extended(lexicon_of(self.tagger)))
        if (terms or vocabulary) and not isinstance(self.tagger, RuleTagger):
            self.tagger = restore(with_lexicons(self.tagger.to_stored(), lambda own: packed(Lexicon.from_stored(own))))

    def extract(self, notes: Iterable[Document | str]) -> list[Document]:
        """The notes, as documents with their `medications`."""
        results = Documents()
        for documents in in_batches(as_documents(notes)):
            batch = tokenize(documents).on_own_tokens()
            found = self.engine.medications(batch, *self._learnt_spans(batch), self.tagger.voters, self._enrich)
            results += [
                replace(document, entities=(), relations=(), medications=medications)
                for document, medications in zip(documents, found, strict=True)
            ]
        return results

    def _learnt_spans(self, batch: TokenBatch) -> tuple[TokenSpans | None, ReasonLinks | None]:
        if isinstance(self.tagger, RuleTagger):
            return None, None
        spans, reasons = self.tagger.tag_linked(batch)
        spans = spans._replace(labels=self._fields[spans.labels]).select(self._fields[spans.labels] >= 0)
        return flatten(spans), reasons

    def _enrich(
        self,
        drug: Span,
        terms: tuple[str, ...],
        corrected: bool,
        regimens: tuple[Regimen, ...],
        reasons: tuple[Span, ...],
        text: str,
    ) -> tuple[tuple[Dosage, ...], DrugCode | None]:
        dosage = dosage_of(regimens, reasons, drug, text) if regimens else ()
        return dosage, self.vocabulary.code(terms, drug.text, corrected, dosage) if terms else None


def extract(text: str, model: str | PathLike[str] | None = None) -> list[Medication]:
    """The medications in one note. For many notes, or your own terms or vocabulary, use an `Extractor`."""
    if not isinstance(text, str):
        raise InputError(f"extract takes one note as a str, not a {type(text).__name__}; for many, use an Extractor")
    return Medications(shared_extractor(model).extract([text])[0])


def shared_extractor(model: str | PathLike[str] | None = None) -> Extractor:
    """An extractor that later calls get too, so that a model is loaded once."""
    if model is None or model == "rules":
        return _extractor("rules" if model else None, None)
    path = locate(model)
    return _extractor(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _extractor(model: str | Path | None, written: int | None) -> Extractor:
    """`written` is part of the key, so that a model file that has been trained again is read again."""
    return Extractor(model)
