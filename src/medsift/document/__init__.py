"""Plain immutable data. Offsets count code points in the untouched text, end exclusive."""

from medsift.document.code import Concept, DrugCode
from medsift.document.document import Document, Tokens
from medsift.document.dosage import Dosage, Quantity
from medsift.document.medication import ATTRIBUTES, FIELDS, STATUSES, Medication, Regimen, Status
from medsift.document.span import Entity, Relation, Span

__all__ = [
    "ATTRIBUTES",
    "FIELDS",
    "STATUSES",
    "Concept",
    "Document",
    "Dosage",
    "DrugCode",
    "Entity",
    "Medication",
    "Quantity",
    "Regimen",
    "Relation",
    "Span",
    "Status",
    "Tokens",
]
