"""One mention of a drug, with its fields."""

from typing import Literal, get_args

from msgspec import Struct

from medsift.document.code import DrugCode
from medsift.document.dosage import Dosage
from medsift.document.span import Span

Status = Literal["active", "stopped", "held", "historical", "negated", "hypothetical", "allergy", "other_person"]
STATUSES: tuple[Status, ...] = get_args(Status)
ATTRIBUTES = ("dose", "route", "frequency", "duration", "reason")
FIELDS = ("drug", *ATTRIBUTES)


class Regimen(Struct, frozen=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    """The fields of one step: of a taper, a split dose or a change. Most mentions have one step or none."""

    dose: tuple[Span, ...] = ()
    route: tuple[Span, ...] = ()
    frequency: tuple[Span, ...] = ()
    duration: tuple[Span, ...] = ()
    form: tuple[Span, ...] = ()
    superseded: bool = False  # The value that a change leaves behind: "from 20 mg".


class Medication(Struct, frozen=True, gc=False, repr_omit_defaults=True):
    drug: Span
    regimens: tuple[Regimen, ...] = ()
    reason: tuple[Span, ...] = ()
    status: Status = "active"
    status_cue: Span | None = None  # The words, or the heading, that set the status.
    section: str | None = None
    context: Literal["list", "narrative"] | None = None
    found_by: Literal["lexicon", "spelling", "context"] | None = None  # "context": no lexicon has the name.
    term: str | None = None  # The lexicon's entry, which for a misspelling is the correction.
    dosage: tuple[Dosage, ...] = ()
    rxnorm: DrugCode | None = None

    @property
    def dose(self) -> tuple[Span, ...]:
        return self._across_steps("dose")

    @property
    def route(self) -> tuple[Span, ...]:
        return self._across_steps("route")

    @property
    def frequency(self) -> tuple[Span, ...]:
        return self._across_steps("frequency")

    @property
    def duration(self) -> tuple[Span, ...]:
        return self._across_steps("duration")

    def spans(self, field: str) -> tuple[Span, ...]:
        """The spans of one of the six FIELDS."""
        return (self.drug,) if field == "drug" else getattr(self, field)

    def _across_steps(self, field: str) -> tuple[Span, ...]:
        spans = [span for regimen in self.regimens for span in getattr(regimen, field)]
        return tuple(dict.fromkeys(spans) if len(spans) > 1 else spans)
