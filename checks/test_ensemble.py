"""Floors for the bundled medications model, on the development notes."""

import runpy
import sys
from pathlib import Path

import pytest

import medsift
from medsift.formats.jsonl import to_record

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
import ensemble_measures as measures

SHARED = Path(__file__).parents[2] / "shared"
DATA = SHARED / "data" / "medications"


@pytest.fixture(scope="module")
def model():
    return medsift.load("medications")


@pytest.fixture(scope="module")
def notes():
    return medsift.read_corpus(DATA / "dev.jsonl")


def test_floors_by_the_independent_scorer(model, notes):
    scorer = runpy.run_path(SHARED / "tools" / "score_medications.py")
    found = {note.id: to_record(note) for note in measures.extracted(model, notes)}
    figures = scorer["score"](scorer["load"](DATA / "dev.jsonl"), found)
    floors = {"fields": 96.3, "linked": 94.7, "duration": 85, "reason": 74, "active_kept": 97, "allergy_recall": 90}
    assert {key: figures[key] for key, floor in floors.items() if figures[key] < floor} == {}
    assert figures["allergy_as_active"][0] == 0
    for view, scores in measures.field_scores(model, notes).items():
        assert scores.micro.f1 == pytest.approx(figures[view], abs=0.01)


def test_the_vote_beats_each_member(model, notes):
    figures = measures.against_members(model, notes)
    assert figures["ensemble"]["fields"] > max(figures[name]["fields"] for name in model.members)


def test_most_spans_are_sure_and_nearly_all_of_those_are_right(model, notes):
    sure, right, rest_right = measures.calibration(notes, measures.extracted(model, notes)).values()
    assert sure >= 85
    assert right >= 98
    assert rest_right < 90


def test_adapting_learns_a_house_style_and_loses_little(model, notes):
    figures = measures.house_style(model, notes)
    assert figures["house spans found before, %"] < 30
    assert figures["house spans found after, %"] >= 90
    assert figures["other notes' fields before"] - figures["other notes' fields after"] < 0.5


def test_hidden_drug_names_are_found(notes):
    model, names = measures.without_a_fifth(medsift.read_corpus(DATA / "train.jsonl"), fifth=1)
    found, mentions = measures.names_found(model, names, notes)
    assert found >= 0.75 * mentions > 30
