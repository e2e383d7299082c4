"""Plain immutable data. Offsets count code points in the untouched text, end exclusive."""

from medsift.document.code import DrugCode
from medsift.document.document import Document, Tokens
from medsift.document.dosage import Dosage
from medsift.document.medication import ATTRIBUTES, FIELDS, STATUSES, Medication, Regimen, Status
from medsift.document.span import Entity, Relation, Span

__all__ = [
    "ATTRIBUTES",
    "FIELDS",
    "STATUSES",
    "Document",
    "Dosage",
    "DrugCode",
    "Entity",
    "Medication",
    "Regimen",
    "Relation",
    "Span",
    "Status",
    "Tokens",
]
