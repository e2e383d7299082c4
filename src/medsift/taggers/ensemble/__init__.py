"""Several taggers, and a vote."""

from medsift.taggers.ensemble.tagger import Ensemble

__all__ = ["Ensemble"]
