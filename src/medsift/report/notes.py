"""Notes with their medications or entities: as a page of their own, or as the output of a notebook's cell."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from medsift.document import FIELDS, Document, Entity, Medication, Regimen, Span
from medsift.errors import InputError
from medsift.report.marks import Hues, Mark, marked
from medsift.report.page import TEMPLATES, asset, page

MAX_NOTES = 10_000
MAX_CHARACTERS = 50_000_000
LOW_CONFIDENCE = 0.7
NOTEBOOK_NOTES = 20
_MOST_LIT = 500  # Rows of one note that light up with their text. Each takes a rule of style.
_STEP_FIELDS = ("dose", "route", "frequency", "duration")


class _Mention(NamedTuple):
    medication: Medication
    heading: str
    steps: Sequence[Regimen]
    remarks: list[str]
    is_doubtful: bool


class _Note(NamedTuple):
    id: str
    text: Markup
    mentions: list[_Mention] | None
    entities: Sequence[Entity]
    step_fields: list[str]  # Those that some mention has.


def notes_html(documents: Iterable[Document]) -> Iterator[str]:
    """One self-contained page, in pieces. Documents are drawn one at a time. Only the filter needs JavaScript."""
    return page("notes.html", _style(_MOST_LIT), asset("notes.js"), **_values(_within_limits(documents)))


def notebook_html(documents: Sequence[Document]) -> str:
    """The first few documents, as a part of someone else's page."""
    shown = documents[:NOTEBOOK_NOTES]
    rows = max((len(each.medications or each.entities) for each in shown), default=0)
    return TEMPLATES.get_template("notebook.html").render(
        style=Markup(_style(min(rows, _MOST_LIT))), shown=len(shown), total=len(documents), **_values(shown)
    )


def _values(documents: Iterable[Document]) -> dict[str, object]:
    hues = Hues()
    notes = (_note(document, hues) for document in documents)
    return {"notes": notes, "hues": hues, "is_low": _is_low, "low_confidence": LOW_CONFIDENCE}


def _style(rows: int) -> str:
    # In CSS, so that it also works where scripts do not: in a notebook, and in the server's sandboxed frame.
    lit = ",".join(f"&:has(.m{row}:is(:hover,:focus)) .m{row}" for row in range(max(rows, 1)))
    return f"{asset('base.css')}{asset('notes.css')}.medsift .note{{{lit}{{--lit:1}}}}\n"


def _within_limits(documents: Iterable[Document]) -> Iterator[Document]:
    characters = 0
    for count, document in enumerate(documents, 1):
        characters += len(document.text)
        if count > MAX_NOTES or characters > MAX_CHARACTERS:
            raise InputError(
                f"a page holds at most {MAX_NOTES:,} notes and {MAX_CHARACTERS:,} characters; "
                "give it fewer notes, or write .csv, .parquet or .jsonl"
            )
        yield document


def _note(document: Document, hues: Hues) -> _Note:
    if document.medications is None:
        marks = [_entity_mark(row, entity, hues) for row, entity in enumerate(document.entities)]
        return _Note(document.id, marked(document.text, marks), None, document.entities, [])
    marks = [mark for row, each in enumerate(document.medications) for mark in _field_marks(row, each, hues)]
    step_fields = [field for field in _STEP_FIELDS if any(each.spans(field) for each in document.medications)]
    return _Note(document.id, marked(document.text, marks), list(map(_mention, document.medications)), (), step_fields)


def _is_low(span: Span) -> bool:
    return span.confidence is not None and span.confidence < LOW_CONFIDENCE


def _is_guess(medication: Medication) -> bool:
    return medication.found_by == "spelling" or (
        medication.found_by == "context" and medication.drug.confidence is None
    )


def _mention(medication: Medication) -> _Mention:
    ingredients = " + ".join(each.name for each in medication.rxnorm.ingredients) if medication.rxnorm else ""
    remarks = []
    if medication.found_by == "spelling":
        remarks.append(f"read as {medication.term}")
    elif medication.found_by == "context":
        remarks.append("in no lexicon")
    if ingredients and ingredients.casefold() not in " ".join([medication.drug.text, *remarks]).casefold():
        remarks.append(ingredients)
    is_doubtful = _is_guess(medication) or any(_is_low(span) for field in FIELDS for span in medication.spans(field))
    heading = (medication.section or "other").replace("_", " ")
    return _Mention(medication, heading, medication.regimens or (Regimen(),), remarks, is_doubtful)


def _mark(row: int, span: Span, look: str, name: str, tag: str = "", is_guess: bool = False) -> Mark:
    tooltip = name if span.confidence is None else f"{name}, confidence {span.confidence:.2f}"
    if is_guess or _is_low(span):
        look, tag = f"{look} doubt", f"{tag} ?".strip()
    return Mark(span.pieces, look, f"m{row}", tag.replace("_", " "), tooltip)


def _field_marks(row: int, medication: Medication, hues: Hues) -> Iterator[Mark]:
    drug, status = medication.drug, medication.status
    tag = "" if status == "active" else status
    yield _mark(row, drug, f"{hues['drug']} drug", "drug", tag, _is_guess(medication))
    for field in FIELDS[1:]:
        yield from (_mark(row, span, hues[field], f"{field} of {drug.text}") for span in medication.spans(field))
    if medication.status_cue and tag:
        yield Mark(medication.status_cue.pieces, "cue", f"m{row}", tooltip=f"sets the status of {drug.text}")


def _entity_mark(row: int, entity: Entity, hues: Hues) -> Mark:
    tag = entity.label if entity.assertion in (None, "present") else f"{entity.label}, {entity.assertion}"
    return _mark(row, entity, hues[entity.label], entity.label, tag)
