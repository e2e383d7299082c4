"""The SVM against scikit-learn on real tokens, and accuracy floors on development data."""

from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.svm import SVC

from medsift.features import FeatureIndex, LabelScheme
from medsift.formats.corpus import read_corpus
from medsift.scoring import score
from medsift.taggers.svm import SvmTagger
from medsift.taggers.svm.tables import margins_of
from medsift.taggers.svm.vectors import Space, vectors_of
from medsift.text.batch import tokenize
from medsift.text.spans import gold_spans

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="module")
def jnlpba():
    documents = read_corpus([DATA / "jnlpba/train.docs.iob2"])
    return documents[:-200], documents[-200:]


def f1_of(tagger, train, dev):
    return score(dev, tagger.fit(train).predict(dev)).micro.f1


@pytest.mark.parametrize(("degree", "c"), [(1, 0.05), (2, 1), (3, 1)])
def test_decisions_are_those_of_scikit_learn(jnlpba, degree, c):
    tagger = SvmTagger("paper", degree=degree, c=c).fit(jnlpba[0][:14])
    model, train, dev = tagger._model, tokenize(jnlpba[0][:14]), tokenize(jnlpba[1][:12])
    whole = Space(FeatureIndex.of(model.features.observe(train), train.word_ids), model.space.states)

    def vectors(batch, space, states):
        return vectors_of(
            tagger._reader(model.features, space, batch, model.features.observe(batch)), batch.sentences, states
        )

    def matrix(batch, states):
        starts, features = vectors(batch, whole, states)
        return csr_matrix((np.ones(len(features)), features, starts), (len(batch), whole.size)).sorted_indices()

    gold = LabelScheme(len(tagger.labels)).encode(gold_spans(train, tagger.labels)[0], len(train))
    oracle = SVC(C=c, kernel="poly", degree=degree, gamma=1, coef0=1, decision_function_shape="ovo")
    oracle.fit(matrix(train, gold), gold)
    chosen, _ = tagger._states(dev, None)
    assert min(len(train), len(dev)) > 2500
    assert np.mean(oracle.predict(matrix(dev, chosen)) == chosen) >= 0.998
    margins = margins_of(model.machines, 0, vectors(dev, model.space, chosen), np.arange(len(dev), dtype=np.int32))
    expected = oracle.decision_function(matrix(dev, chosen))[:, : len(oracle.classes_) - 1]
    assert np.abs(margins[:, oracle.classes_[1:]] - expected).mean() < 0.005


@pytest.mark.parametrize(("features", "floor"), [("paper", 74.5), ("default", 75.5)])
def test_degree_1_on_jnlpba(jnlpba, features, floor):
    assert f1_of(SvmTagger(features, degree=1), *jnlpba) >= floor


def test_the_default_c_suits_a_linear_machine_with_few_features(jnlpba):
    assert f1_of(SvmTagger("words,history", degree=1), jnlpba[0][:400], jnlpba[1]) >= 63


@pytest.mark.parametrize(("features", "floor"), [("paper", 65.5), ("default", 68.5)])
def test_degree_2_on_a_tenth_of_jnlpba(jnlpba, features, floor):
    assert f1_of(SvmTagger(features), jnlpba[0][:200], jnlpba[1]) >= floor


@pytest.mark.parametrize(
    ("train", "dev", "floor"),
    [
        ("ncbi-disease/conll/train.tsv", "ncbi-disease/conll/devel.tsv", 81),
        ("medications/train.jsonl", "medications/dev.jsonl", 89.5),
        ("concepts/train.jsonl", "concepts/dev.conll", 69.5),
    ],
)
def test_degree_1_on_other_corpora(train, dev, floor):
    assert f1_of(SvmTagger(degree=1), read_corpus([DATA / train]), read_corpus([DATA / dev])) >= floor


def test_adapting_to_twenty_documents_keeps_what_it_knew(jnlpba):
    old = SvmTagger(degree=1).fit(jnlpba[0][:500])
    before = score(jnlpba[1], old.predict(jnlpba[1])).micro.f1
    assert f1_of(SvmTagger(start=old), jnlpba[0][500:520], jnlpba[1]) >= before - 1
