"""The HMM on JNLPBA: python benchmarks/hmm.py SHARED [--folds]. `--folds` adds the paper's table 2."""

import argparse
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from medsift.formats.corpus import read_corpus
from medsift.scoring import score
from medsift.taggers.base import Tagger
from medsift.taggers.by_type import ByType
from medsift.taggers.folds import Run, make_folds, predictions, run_folds
from medsift.taggers.hmm import PAPER_SETTINGS, HmmTagger

LINGPIPE_SETTINGS = {"order": 12, "candidates": 64, "interpolation": 12, "hmm_weight": 0}
LINGPIPE = {"f1": 64.95, "train_s": 44, "tokens_per_s": 14_000}  # Recorded on one core of a like machine.
TABLE_2 = {
    "all at once": {"protein": 76.1, "DNA": 64.4, "cell_type": 74.4, "cell_line": 64.9, "RNA": 46.2},
    "one at a time": {"protein": 74.7, "DNA": 58.0, "cell_type": 70.3, "cell_line": 54.8, "RNA": 44.7},
}


def report(job, measure, value, peer=None, peer_name=None):
    row = {"job": job, "measure": measure, "medsift": round(value, 2), "peer": peer, "peer_name": peer_name}
    print(json.dumps(row), flush=True)


def timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def train_and_test(options, train, test):
    tagger, train_seconds = timed(HmmTagger(**options).fit, train)
    predicted, tag_seconds = timed(tagger.predict, test)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        tagger.save(path)
        del tagger
        return {
            "f1": score(test, predicted).micro.f1,
            "train_s": train_seconds,
            "tokens_per_s": sum(len(document.tokens.starts) for document in test) / tag_seconds,
            "model_mb": path.stat().st_size / 1e6,
            "load_s": timed(Tagger.load, path)[1],
        }


def cross_validate(train):
    folds = make_folds(train, 10)
    for split in (PAPER_SETTINGS["split"], 0):
        hmm = HmmTagger(**{**PAPER_SETTINGS, "split": split})
        for strategy, tagger in zip(TABLE_2, (hmm, ByType(hmm)), strict=True):
            results = run_folds(train, [Run(strategy, tagger, fold) for fold in folds])
            scores = score(train, predictions(train, results))
            for label, printed in TABLE_2[strategy].items():
                mean = np.mean([scores.select(fold.test).types[label].f1 for fold in folds])
                job = f"hmm jnlpba, ten folds, split {split}, {strategy}"
                report(job, f"f1 {label}", mean, printed, "Torii et al. 2014")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--folds", action="store_true")
    arguments = parser.parse_args()
    train, test = (read_corpus([arguments.shared / f"data/jnlpba/{part}.docs.iob2"]) for part in ("train", "test"))
    HmmTagger().fit(train[:2]).predict(train[:2])  # Loads the kernels.
    for name, options, peer in (
        ("defaults", {}, {}),
        ("order 12 as LingPipe", LINGPIPE_SETTINGS, LINGPIPE),
        ("order 50", {**PAPER_SETTINGS, "split": 0}, {}),
    ):
        for measure, value in train_and_test(options, train, test).items():
            report(f"hmm jnlpba, {name}", measure, value, peer.get(measure), "LingPipe" if measure in peer else None)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    report("hmm jnlpba, order 50", "peak_mb", peak)
    if arguments.folds:
        cross_validate(train)


if __name__ == "__main__":
    main()
