"""A model file that a release wrote must load, and tag the same, in every later one.

recipes/models/fixtures.py made these. If one fails, mend the code: users hold such files, and cannot make them again.
"""

import json
from pathlib import Path

import pytest

import medsift
from medsift.store import FORMAT_VERSION
from medsift.taggers.base import METHODS

DATA = Path(__file__).parents[1] / "data"


def test_every_method_has_a_model_of_the_current_format():
    assert {path.stem for path in (DATA / f"models-v{FORMAT_VERSION}").glob("*.medsift")} == set(METHODS)


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("models-v*/*.medsift")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_stored_model_predicts_what_it_did(path):
    expected = [json.loads(line) for line in path.with_suffix(".jsonl").read_text("utf-8").splitlines()]
    assert sum(len(each["entities"]) for each in expected) > 30
    for note, wanted in zip(medsift.load(path).predict(each["text"] for each in expected), expected, strict=True):
        assert [[each.start, each.end, each.label, each.assertion] for each in note.entities] == wanted["entities"]
        assert [each.confidence for each in note.entities] == pytest.approx(wanted["confidences"], abs=0.01)
