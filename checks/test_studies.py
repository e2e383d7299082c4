"""The main finding of Torii et al. 2014, on clinical notes."""

from pathlib import Path

from medsift.formats.corpus import read_corpus
from medsift.studies.experiment import Experiment
from medsift.studies.folder import StudyFolder
from medsift.studies.types import study_types

DATA = Path(__file__).parents[2] / "shared" / "data"


def test_the_hmm_does_better_with_all_types_at_once(tmp_path):
    notes = read_corpus(DATA / "concepts" / "train.jsonl")[::2]
    report = study_types(Experiment(notes, StudyFolder(tmp_path), folds=3))
    (table,) = [each for each in report.tables if each.name == "strategies"]
    gains = {row[0]: row[table.columns.index("Gain")] for row in table.rows[::2]}
    assert gains.keys() == {"(all)", "problem", "test", "treatment"}
    assert min(gains.values()) > 0
