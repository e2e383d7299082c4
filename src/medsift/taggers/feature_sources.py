"""Feature sets for the learners, joined to the part-of-speech tagger where they need it."""

from collections.abc import Sequence

from medsift.document import FIELDS
from medsift.features import FeatureOptions, FeatureSet
from medsift.features.groups import chosen_groups
from medsift.store import Stored
from medsift.taggers.pos import PosTagger
from medsift.text.batch import TokenBatch


def features_for(options: FeatureOptions | str, batch: TokenBatch, labels: Sequence[str]) -> FeatureSet:
    """The features to learn these labels with. For a corpus about medications, "default" takes in the rule engine."""
    if isinstance(options, str):
        options = FeatureOptions(options)
    medications = any(document.medications is not None for document in batch.documents) or any(
        label.lower() in (*FIELDS, "medication", "dosage") for label in labels
    )
    groups = chosen_groups(options.groups, medications=medications)
    return FeatureSet.of(options, groups, PosTagger.bundled() if "pos" in groups else None)


def restore_features(stored: Stored) -> FeatureSet:
    return FeatureSet.from_stored(stored, PosTagger.from_stored(stored.parts["pos"]) if "pos" in stored.parts else None)
