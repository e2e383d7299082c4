"""spaCy's DocBin."""

from collections import Counter
from collections.abc import Iterable
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np

from medsift.document import Document, Entity, Tokens
from medsift.errors import InputError
from medsift.formats.reading import Reading
from medsift.formats.writing import Runs, count_unkept, flat_runs


def _spacy() -> Any:
    try:
        return import_module("spacy")
    except ImportError:
        raise InputError("DocBin files need spaCy: pip install 'medsift[spacy]'") from None


def read(data: bytes, name: object, reading: Reading) -> list[Document]:
    spacy = _spacy()
    try:
        docs = list(spacy.tokens.DocBin(store_user_data=True).from_bytes(data).get_docs(spacy.vocab.Vocab()))
    except Exception:  # spaCy fails in whatever way its decoders happen to, and may quote the text.
        raise InputError(f"{name}: not a whole DocBin file") from None
    return [_document(doc, reading) for doc in docs]


def _document(doc: Any, reading: Reading) -> Document:
    """The entities are those of `doc.ents` and of every span group, each once."""
    text, spans = doc.text, [*doc.ents, *(span for group in doc.spans.values() for span in group)]
    usable = [span for span in spans if span.label_ and len(span)]
    reading.findings["spans that are empty or have no label, dropped"] += len(spans) - len(usable)
    entities = dict.fromkeys(
        Entity(span.start_char, span.end_char, span.text, span.label_, concept=span.kb_id_ or None) for span in usable
    )
    words = [token for token in doc if not token.text.isspace()]
    starts = np.array([token.idx for token in words], np.int32)
    if doc.has_annotation("SENT_START"):
        breaks = [token.idx for token in doc if token.is_sent_start]
    else:
        breaks = [token.idx for token in doc if "\n" in token.text]
    sentences = np.unique([0, *starts.searchsorted(breaks), len(words)]).astype(np.int32)
    columns = {"pos": [token.tag_ or "_" for token in words]} if doc.has_annotation("TAG") else {}
    tokens = Tokens(starts, starts + np.array([len(token) for token in words], np.int32), sentences, columns)
    meta = {"sentence_run": True} if doc.user_data.get("sentence_run") else {}
    return Document(str(doc.user_data.get("id", "")), text, tuple(entities), tokens=tokens, meta=meta)


def _doc(spacy: Any, vocab: Any, document: Document, tokens: Tokens, runs: Runs) -> Any:
    # To spaCy, whatever lies between two tokens beyond one space is a token too.
    text, starts, ends = document.text, tokens.starts.tolist(), tokens.ends.tolist()
    firsts, parts_of_speech = set(tokens.sentences.tolist()), tokens.columns.get("pos")
    lead = text[: starts[0]] if starts else text
    rows: list[tuple[str, bool, bool, str]] = [(lead, False, True, "")] if lead else []
    places = []
    for number, (start, end, following) in enumerate(zip(starts, ends, [*starts[1:], len(text)], strict=False)):
        places.append(len(rows))
        has_space = text.startswith(" ", end, following)
        opens = number in firsts and not (lead and number == 0)
        rows.append((text[start:end], has_space, opens, parts_of_speech[number] if parts_of_speech else ""))
        if rest := text[end + has_space : following]:
            rows.append((rest, False, False, ""))
    words, spaces, opens_sentence, tags = ([row[column] for row in rows] for column in range(4))
    user_data = {"id": document.id} | ({"sentence_run": True} if document.meta.get("sentence_run") else {})
    doc = spacy.tokens.Doc(
        vocab, words, spaces, user_data=user_data, sent_starts=opens_sentence, tags=tags if parts_of_speech else None
    )
    concepts = {(each.start, each.end, each.label): each.concept for each in document.entities}
    doc.ents = [
        spacy.tokens.Span(
            doc,
            places[first],
            places[stop - 1] + 1,
            label,
            kb_id=concepts.get((starts[first], ends[stop - 1], label)) or "",
        )
        for first, stop, label in runs
    ]
    return doc


def write(documents: Iterable[Document], file: BinaryIO, losses: Counter[str]) -> None:
    spacy = _spacy()
    vocab, docs = spacy.vocab.Vocab(), spacy.tokens.DocBin(store_user_data=True)
    for document, tokens, runs in flat_runs(documents, losses):
        count_unkept(document, losses, keeps=("concepts", "tokens"))
        losses["columns other than parts of speech, dropped"] += len(tokens.columns.keys() - {"pos"})
        docs.add(_doc(spacy, vocab, document, tokens, runs))
    file.write(docs.to_bytes())
