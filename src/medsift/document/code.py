"""What a drug name stands for in RxNorm."""

from msgspec import Struct


class DrugCode(Struct, frozen=True, gc=False, omit_defaults=True):
    vocabulary: str
