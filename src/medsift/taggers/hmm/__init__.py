"""A hidden Markov model over character language models, with rescoring (Torii et al. 2014)."""

from medsift.taggers.hmm.tagger import PAPER_SETTINGS, HmmTagger

__all__ = ["PAPER_SETTINGS", "HmmTagger"]
