"""What the CRF and the SVM see of a token: features of its word, worked out once per word, and of its place."""

from medsift.features.feature_set import FeatureOptions, FeatureSet
from medsift.features.groups import GROUPS, PRESETS
from medsift.features.index import FeatureIndex, Numbered
from medsift.features.labels import LabelScheme
from medsift.features.templates import Observed

__all__ = ["GROUPS", "PRESETS", "FeatureIndex", "FeatureOptions", "FeatureSet", "LabelScheme", "Numbered", "Observed"]
