"""What a sig means, in numbers."""

from msgspec import Struct


class Dosage(Struct, frozen=True, gc=False, omit_defaults=True):
    unparsed: tuple[str, ...] = ()
