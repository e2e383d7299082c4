"""Medication records as the types and links of n2c2 2018, and back."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from medsift.document import FIELDS, STATUSES, Document, Entity, Medication, Regimen, Relation, Span
from medsift.errors import InputError

__all__ = ["LINKS", "STATUS", "STATUSES", "TYPES", "as_entities", "as_records"]

TYPES = {
    "drug": "Drug", "dose": "Dosage", "route": "Route", "frequency": "Frequency", "duration": "Duration",
    "reason": "Reason", "form": "Form",
}  # fmt: skip
LINKS = {f"{label}-Drug": f"Arg1:{label}, Arg2:Drug" for label in TYPES.values() if label != "Drug"}
STATUS = "Status"  # A brat attribute of ours; n2c2 has none.
_FIELD_OF = {label: field for field, label in TYPES.items()} | {"Strength": "dose"}
_N2C2_LINKS = {*LINKS, "Strength-Drug", "ADE-Drug"}
_COUNT = re.compile(r"(?:[\d\s.,/()-]|one|two|three|four|five|six|half|to|or)+", re.IGNORECASE)


def as_entities(document: Document) -> Document:
    entities: dict[tuple[object, ...], tuple[int, Entity]] = {}

    def number_of(span: Span, field: str, assertion: str | None = None) -> int:
        entity = Entity(span.start, span.end, span.text, TYPES[field], assertion, fragments=span.fragments)
        return entities.setdefault((span.pieces, field, assertion), (len(entities), entity))[0]

    relations = []
    for medication in document.medications or ():
        drug = number_of(medication.drug, "drug", f"{STATUS}={medication.status}")
        fields = [(span, field) for field in FIELDS[1:] for span in medication.spans(field)]
        fields += dict.fromkeys((span, "form") for step in medication.regimens for span in step.form)
        relations += [
            Relation(f"{TYPES[field]}-Drug", (("Arg1", number_of(span, field)), ("Arg2", drug)))
            for span, field in fields
        ]
    return Document(document.id, document.text, tuple(each for _, each in entities.values()), None, tuple(relations))


def as_records(documents: Sequence[Document], findings: Counter[str]) -> list[Document]:
    """Medication records, if the corpus has n2c2's links or drugs with a status. Any other corpus is left alone."""
    has_links = any(relation.label in _N2C2_LINKS for document in documents for relation in document.relations)
    if not has_links and not any(
        entity.label == "Drug" and _status(entity) in STATUSES for document in documents for entity in document.entities
    ):
        return list(documents)
    return [document if document.medications is not None else _record(document, findings) for document in documents]


def _status(drug: Entity) -> str | None:
    return dict(item.partition("=")[::2] for item in (drug.assertion or "").split("|")).get(STATUS)


def _record(document: Document, findings: Counter[str]) -> Document:
    entities = document.entities
    linked: dict[int, list[int]] = defaultdict(list)
    for relation in document.relations:
        ends = sorted((index for _, index in relation.arguments), key=lambda index: entities[index].label != "Drug")
        fields = [_FIELD_OF.get(entities[index].label) for index in ends]
        if len(ends) == 2 and fields[0] == "drug" and fields[1] not in ("drug", None):
            linked[ends[0]].append(ends[1])
        else:
            findings["relations that medication records lack, dropped (see --keep-types)"] += 1
    used = {index for indexes in linked.values() for index in indexes}
    medications = []
    for index, entity in sorted(enumerate(entities), key=lambda item: item[1].start):
        if entity.label == "Drug":
            medications.append(_medication(document, entity, [entities[other] for other in linked[index]]))
        elif index not in used:
            findings[f"{entity.label} spans that are no field of a drug, dropped (see --keep-types)"] += 1
    return replace(document, entities=(), relations=(), medications=tuple(medications))


def _medication(document: Document, drug: Entity, attributes: Sequence[Entity]) -> Medication:
    status = _status(drug)
    if status is not None and status not in STATUSES:
        raise InputError(f"{document.id}.ann, the drug at {drug.start}: {STATUS} must be one of {', '.join(STATUSES)}")
    fields: dict[str, tuple[Span, ...]] = defaultdict(tuple)
    for entity in sorted(dict.fromkeys(attributes), key=lambda entity: entity.start):
        span, doses = _span(entity), fields["dose"]
        # n2c2 labels "2 tablets" as a Dosage and a Form, where a dose here is the count with its form.
        is_counted = entity.label == "Form" and status is None and doses and _COUNT.fullmatch(doses[-1].text)
        if is_counted and document.text[doses[-1].end : span.start].isspace():
            fields["dose"] = (*doses[:-1], Span(doses[-1].start, span.end, document.text[doses[-1].start : span.end]))
        fields[_FIELD_OF[entity.label]] += (span,)
    step = Regimen(fields["dose"], fields["route"], fields["frequency"], fields["duration"], fields["form"])
    return Medication(_span(drug), (step,) if step != Regimen() else (), fields["reason"], status or "active")


def _span(entity: Entity) -> Span:
    return Span(entity.start, entity.end, entity.text, fragments=entity.fragments)
