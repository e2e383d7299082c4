"""Floors for the bundled concepts model, on the excerpts that people labelled."""

import sys
from pathlib import Path

import pytest

import medsift

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
import ensemble_measures as measures


@pytest.fixture(scope="module")
def excerpts():
    return medsift.read_corpus(Path(__file__).parents[2] / "shared" / "data" / "concepts" / "dev.conll")


def test_concepts(excerpts):
    assert medsift.score(excerpts, medsift.load("concepts").predict(excerpts)).micro.f1 >= 76


def test_assertions(excerpts):
    assert measures.assertions_right(medsift.load("concepts"), excerpts) >= 95
