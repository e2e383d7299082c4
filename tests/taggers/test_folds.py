from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from medsift.document import Document, Entity
from medsift.errors import InputError
from medsift.formats.corpus import read_corpus
from medsift.taggers.folds import Fold, Run, RunResult, make_folds, predicted_spans, predictions, run_folds
from medsift.taggers.hmm import HmmTagger
from medsift.text.batch import tokenize
from medsift.text.spans import to_entities

NOTES = read_corpus(Path(__file__).parents[2] / "examples" / "medications.jsonl")


def plain(count, **meta):
    return [Document(str(number), f"text {number}", meta=meta) for number in range(count)]


@pytest.mark.parametrize(("size", "count"), [(2, 2), (10, 3), (23, 10), (7, 7)])
def test_each_document_is_held_out_once_and_folds_are_even(size, count):
    folds = make_folds(plain(size), count, seed=size)
    assert sorted(place for fold in folds for place in fold.test) == list(range(size))
    assert all(sorted([*fold.train, *fold.test]) == list(range(size)) for fold in folds)
    assert {len(fold.test) for fold in folds} <= {size // count, size // count + 1}


def test_the_seed_decides():
    assert make_folds(plain(30), 3, seed=1) == make_folds(plain(30), 3, seed=1) != make_folds(plain(30), 3, seed=2)


def test_copies_and_groups_stay_together():
    for fold in make_folds(plain(10) * 2, 5):
        assert {place % 10 for place in fold.test}.isdisjoint(place % 10 for place in fold.train)
    patients = [replace(note, meta={"patient": number % 4}) for number, note in enumerate(plain(20))]
    assert [len({place % 4 for place in fold.test}) for fold in make_folds(patients, 4, group_by="patient")] == [1] * 4


def test_runs_of_sentences_are_dealt_in_blocks():
    assert [fold.test for fold in make_folds(plain(6, sentence_run=True), 3)] == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("count", "group_by", "message"),
    [
        (1, None, "2 folds or more"),
        (4, None, "has 3"),
        (2, "ward", "values of 'ward'"),
        (2, "bed", "its columns: ward"),
    ],
)
def test_impossible_splits_are_refused(count, group_by, message):
    with pytest.raises(InputError, match=message):
        make_folds(plain(3, ward="A"), count, group_by=group_by)


def test_results_are_those_of_training_by_hand_with_any_number_of_jobs():
    folds, taggers = make_folds(NOTES, 3), {"short": HmmTagger(order=2), "long": HmmTagger()}
    runs = [Run(name, tagger, fold, ["drug", "dose"]) for name, tagger in taggers.items() for fold in folds]
    results = list(run_folds(NOTES, runs, jobs=2, measure=True))
    assert not any(tagger.labels for tagger in taggers.values())
    for run, result, alone in zip(runs, results, run_folds(NOTES, runs), strict=True):
        by_hand = HmmTagger(order=run.tagger.order).fit([NOTES[place] for place in run.fold.train], types=run.types)
        expected = [note.entities for note in by_hand.predict(NOTES[place] for place in run.fold.test)]
        assert (result.system, result.fold, result.entities) == (run.system, run.fold.number, expected)
        assert alone.entities == expected
        assert result.model_bytes > 1000
        assert msgspec.json.decode(msgspec.json.encode(result), type=RunResult) == result


def test_a_result_comes_before_the_next_run_starts():
    broken = Run("broken", None, Fold(2, [0], [1]))
    results = run_folds(NOTES, [Run("hmm", HmmTagger(), Fold(1, [0], [1])), broken])
    assert next(results).system == "hmm"
    with pytest.raises(AttributeError):
        next(results)


def test_results_as_documents_and_as_spans_agree():
    results = list(run_folds(NOTES, [Run("hmm", HmmTagger(), fold) for fold in make_folds(NOTES, 3)]))
    documents, batch = predictions(NOTES, results), tokenize(NOTES)
    assert [(each.id, each.medications) for each in documents] == [(note.id, None) for note in NOTES]
    labels = sorted({entity.label for document in documents for entity in document.entities})
    spans = predicted_spans(batch, labels, results)
    assert np.all(np.diff(spans.firsts) > 0)
    assert to_entities(batch, spans, labels) == [document.entities for document in documents]


def test_a_fold_with_nothing_to_learn_finds_nothing(caplog):
    corpus = [Document("1", "no labels"), Document("2", "Lasix", (Entity(0, 5, "Lasix", "drug"),))]
    [result] = run_folds(corpus, [Run("hmm", HmmTagger(), Fold(1, [0], [1]))])
    assert result.entities == [()]
    assert "no spans to learn from" in caplog.text
