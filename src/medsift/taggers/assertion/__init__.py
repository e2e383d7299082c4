"""Whether a concept is present, absent, possible or someone else's."""

from medsift.taggers.assertion.tagger import AssertingTagger

__all__ = ["AssertingTagger"]
