"""A support vector machine that tags one token after another, as YamCha does."""

from medsift.taggers.svm.tagger import SvmTagger

__all__ = ["SvmTagger"]
