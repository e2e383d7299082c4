"""Accuracy floors for the CRF, on development data, and its objective against CRFsuite's on real text."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from medsift.formats.corpus import read_corpus
from medsift.scoring import score
from medsift.taggers.crf import CrfTagger
from medsift.taggers.pos import PosTagger

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"


@pytest.mark.parametrize(("features", "floor"), [("default", 76.3), ("baseline", 74.4)])
def test_jnlpba(features, floor):
    documents = read_corpus([DATA / "jnlpba/train.docs.iob2"])
    train, dev = documents[:-200], documents[-200:]
    assert score(dev, CrfTagger(features).fit(train).predict(dev)).micro.f1 >= floor


@pytest.mark.parametrize(
    ("train", "dev", "floor"),
    [
        ("ncbi-disease/conll/train.tsv", "ncbi-disease/conll/devel.tsv", 84.3),
        ("bc5cdr/conll/train.tsv", "bc5cdr/conll/devel.tsv", 88.3),
        ("concepts/train.jsonl", "concepts/dev.conll", 72.5),
        ("medications/train.jsonl", "medications/dev.jsonl", 90),
    ],
)
def test_the_same_defaults_suit_other_corpora_and_confidence_means_something(train, dev, floor):
    gold = read_corpus([DATA / dev])
    predicted = CrfTagger().fit(read_corpus([DATA / train])).predict(gold)
    assert score(gold, predicted).micro.f1 >= floor
    right = {(each.id, span.start, span.end, span.label) for each in gold for span in each.labelled_spans()}
    spans = [
        (span.confidence, (each.id, span.start, span.end, span.label) in right)
        for each in predicted
        for span in each.entities
    ]
    confidence, is_right = np.array(spans).T
    # The concepts are trained on a model's labels and scored on people's, who draw some boundaries differently.
    assert is_right[confidence >= 0.9].mean() >= (0.84 if "concepts" in dev else 0.88)
    assert is_right[confidence < 0.6].mean() <= 0.65


def test_lbfgs_reaches_crfsuites_objective_with_the_baselines_features(tmp_path):
    pycrfsuite = pytest.importorskip("pycrfsuite")
    pytest.importorskip("seqeval")
    baseline = runpy.run_path(str(SHARED / "tools/crfsuite_baseline.py"))
    sample = tmp_path / "sample.conll"
    sample.write_text("\n\n".join((DATA / "jnlpba/train.conll").read_text().split("\n\n")[:200]) + "\n")
    trainer = pycrfsuite.Trainer(verbose=False)
    for words, labels in baseline["read"](sample):
        trainer.append(baseline["features"](words), labels)
    trainer.set_params({"c2": 0.5, "feature.possible_states": True, "feature.possible_transitions": True})
    trainer.train(str(tmp_path / "model"))
    tagger = CrfTagger("baseline", trainer="lbfgs", scheme="bio", epochs=300).fit(read_corpus([sample]))
    assert tagger.objective == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-3)


def test_the_bundled_pos_tagger():
    # Nothing is chosen on this file: the tagger is fixed, and the corpus has no development split.
    accuracy = runpy.run_path(str(ROOT / "recipes/pos.py"))["accuracy"]
    assert accuracy(PosTagger.bundled(), DATA / "genia-pos/test.conll") >= 97
