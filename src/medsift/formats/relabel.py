"""Renaming, merging and dropping labels."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from medsift.document import ATTRIBUTES, FIELDS, Document, Entity, Relation
from medsift.formats.writing import count_unkept


def keep_entities(
    entities: Sequence[Entity | None], relations: Sequence[Relation], findings: Counter[str]
) -> tuple[tuple[Entity, ...], tuple[Relation, ...]]:
    """The entities that are not None, and the relations among them, renumbered."""
    numbers = {old: new for new, old in enumerate(n for n, entity in enumerate(entities) if entity is not None)}
    kept = tuple(
        Relation(
            relation.label,
            tuple((role, numbers[index]) for role, index in relation.arguments),
            None if relation.trigger is None else numbers[relation.trigger],
        )
        for relation in relations
        if all(index in numbers for _, index in relation.arguments)
        and (relation.trigger is None or relation.trigger in numbers)
    )
    findings["relations and events of dropped spans, dropped"] += len(relations) - len(kept)
    return tuple(entity for entity in entities if entity is not None), kept


def relabel(document: Document, names: Mapping[str, str | None], findings: Counter[str]) -> Document:
    """Give each label in `names` its new name, or drop its spans if that is None."""
    if document.medications is not None and (changed := names.keys() & FIELDS):
        if all(field in ATTRIBUTES and names[field] is None for field in changed):
            return _without_fields(document, changed, findings)
        # Records have fixed fields, so under other names their spans become plain entities.
        count_unkept(document, findings, keeps=("concept links", "tokens"))
        document = replace(document, entities=document.labelled_spans(), medications=None, relations=())
    renamed = [
        replace(entity, label=label) if (label := names.get(entity.label, entity.label)) else None
        for entity in document.entities
    ]
    findings["spans dropped by label"] += renamed.count(None)
    entities, relations = keep_entities(renamed, document.relations, findings)
    return replace(document, entities=entities, relations=relations)


def _without_fields(document: Document, fields: set[str], findings: Counter[str]) -> Document:
    findings["spans dropped by label"] += sum(entity.label in fields for entity in document.labelled_spans())
    emptied = dict.fromkeys(fields - {"reason"}, ())
    medications = tuple(
        replace(
            each,
            regimens=tuple(replace(step, **emptied) for step in each.regimens),
            reason=() if "reason" in fields else each.reason,
            dosage=(),
        )
        for each in document.medications or ()
    )
    return replace(document, medications=medications)
