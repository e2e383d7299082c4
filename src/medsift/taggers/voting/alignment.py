"""Bringing several systems' files, and a partial gold, to one set of documents and offsets."""

import logging
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from medsift.document import Document
from medsift.errors import InputError
from medsift.scoring import pair


def aligned(
    systems: Mapping[str, Sequence[Document]], notes: Sequence[Document] | None = None
) -> dict[str, list[Document]]:
    """Each system's entities on the notes, or else on the first system's documents that have their text."""
    texts = notes or next((each for each in systems.values() if any(document.text for document in each)), None)
    if not texts:
        raise InputError("no system's file has the documents' text; give it with --notes")
    found = {}
    for name, documents in systems.items():
        try:
            found[name] = _moved(documents, texts)
        except InputError as error:
            raise InputError(f"{name} does not fit the other files, taken here as the gold: {error}") from None
    types = {name: {each.label for document in own for each in document.entities} for name, own in found.items()}
    for name, own in types.items():
        if own and not any(own & others for other, others in types.items() if other != name):
            logging.getLogger("medsift").warning("%s shares no label with the others; --rename can match them.", name)
    return found


def placed(gold: Sequence[Document], documents: Sequence[Document]) -> dict[int, Document]:
    """The gold documents, by the positions of the documents with the same text."""
    places = {"".join(document.text.split()): place for place, document in enumerate(documents)}
    matched = {places[ink]: each for each in gold if (ink := "".join(each.text.split())) in places and ink}
    if not any(each.labelled_spans() for each in matched.values()):
        raise InputError("the gold has no labelled document whose text is among the systems' documents")
    logging.getLogger("medsift").info("Learning from %d of the %d gold documents.", len(matched), len(gold))
    renamed = [replace(each, id=documents[place].id) for place, each in matched.items()]
    return dict(zip(matched, _moved(renamed, [documents[place] for place in matched]), strict=True))


def _moved(labelled: Sequence[Document], texts: Sequence[Document]) -> list[Document]:
    if all(document.tokens for document in texts):  # Scoring insists on the same tokens; a vote does not.
        labelled = [replace(document, tokens=None) for document in labelled]
    return [
        replace(own, entities=other.labelled_spans(), medications=None, relations=())
        for own, other in pair(texts, labelled)
    ]
