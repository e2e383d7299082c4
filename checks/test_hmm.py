"""Accuracy floors for the HMM, on development data."""

from pathlib import Path

import numpy as np
import pytest

from medsift.formats.corpus import read_corpus
from medsift.scoring import score
from medsift.taggers.by_type import ByType
from medsift.taggers.hmm import HmmTagger

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="module")
def jnlpba():
    documents = read_corpus([DATA / "jnlpba/train.docs.iob2"])
    return documents[:-200], documents[-200:]


@pytest.fixture(scope="module")
def predicted(jnlpba):
    return HmmTagger().fit(jnlpba[0]).predict(jnlpba[1])


def f1_of(tagger, train, dev):
    return score(dev, tagger.fit(train).predict(dev)).micro.f1


def test_jnlpba_with_the_defaults_and_what_rescoring_adds(jnlpba, predicted):
    f1 = score(jnlpba[1], predicted).micro.f1
    assert f1 >= 70
    assert 67.5 <= f1_of(HmmTagger(rescore=False), *jnlpba) <= f1 - 1.5


def test_jnlpba_at_order_50(jnlpba):
    assert f1_of(HmmTagger(order=50, candidates=64, interpolation=50, hmm_weight=0), *jnlpba) >= 67.5


def test_all_at_once_beats_one_at_a_time(jnlpba, predicted):
    assert 64 <= f1_of(ByType(HmmTagger()), *jnlpba) < score(jnlpba[1], predicted).micro.f1


def test_confidences_follow_precision(jnlpba, predicted):
    rows = []
    for gold, document in zip(jnlpba[1], predicted, strict=True):
        wanted = {(entity.start, entity.end, entity.label) for entity in gold.entities}
        rows += [(e.confidence, (e.start, e.end, e.label) in wanted) for e in document.entities]
    for quarter in np.array_split(np.array(sorted(rows)), 4):
        confidence, precision = quarter.mean(axis=0)
        assert confidence == pytest.approx(precision, abs=0.12)


@pytest.mark.parametrize(
    ("train", "dev", "floor"),
    [
        ("ncbi-disease/conll/train.tsv", "ncbi-disease/conll/devel.tsv", 78.5),
        ("medications/train.jsonl", "medications/dev.jsonl", 81),
        ("concepts/train.jsonl", "concepts/dev.conll", 68.5),
    ],
)
def test_other_corpora(train, dev, floor):
    assert f1_of(HmmTagger(), read_corpus([DATA / train]), read_corpus([DATA / dev])) >= floor
