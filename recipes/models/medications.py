"""The bundled `medications` model."""

from collections.abc import Sequence

from generated import Generator
from narratives import narratives

from medsift.document import Document
from medsift.features import FeatureOptions
from medsift.medication.lexicon import Lexicon
from medsift.medication.semantic import SemanticTagger
from medsift.taggers.crf import CrfTagger
from medsift.taggers.ensemble import Ensemble
from medsift.taggers.rules import RuleTagger
from medsift.taggers.svm import SvmTagger

_GENERATED_NOTES = 1000
_RENAMED = 0.2
_CRF_FEATURES = "words,history,shapes,spelling,ngrams,semantic,semantic-runs,consistency"
_SVM_FEATURES = "words,history,affixes,semantic,semantic-runs"


def train(notes: Sequence[Document], lexicon: Lexicon) -> Ensemble:
    generator = Generator(lexicon, seed=0)
    corpus = [generator.renamed(note, _RENAMED) for note in notes]
    corpus += [*narratives(), *generator.notes(_GENERATED_NOTES)]
    semantic = SemanticTagger(lexicon)
    members = [
        RuleTagger(lexicon),
        CrfTagger(FeatureOptions(_CRF_FEATURES, semantic=semantic)),
        SvmTagger(FeatureOptions(_SVM_FEATURES, semantic=semantic), degree=1),
    ]
    return Ensemble(members, fixed=["rules"], rules_first=True).fit(corpus)
