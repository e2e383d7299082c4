"""The HMM on JNLPBA: python benchmarks/hmm.py SHARED [--folds]. `--folds` gives the split table of docs/papers.md."""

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


def sentences_as_documents(path):
    with tempfile.TemporaryDirectory() as folder:
        marked = Path(folder, path.name)
        sentences = path.read_text().strip().split("\n\n")
        marked.write_text("".join(f"-DOCSTART-\tO\n\n{sentence}\n\n" for sentence in sentences))
        return read_corpus([marked])


def cross_validate(corpus):
    """Torii et al. do not say what their folds were made of, and their tool does not split as they describe."""
    folds = make_folds(corpus, 10)
    for split in (PAPER_SETTINGS["split"], 0):
        hmm = HmmTagger(**{**PAPER_SETTINGS, "split": split})
        for strategy, tagger in ("all at once", hmm), ("one at a time", ByType(hmm)):
            results = run_folds(corpus, [Run(strategy, tagger, fold) for fold in folds])
            scores = score(corpus, predictions(corpus, results))
            for label in scores.types:
                mean = np.mean([scores.select(fold.test).types[label].f1 for fold in folds])
                report(f"hmm jnlpba, ten folds of sentences, split {split}, {strategy}", f"f1 {label}", mean)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--folds", action="store_true")
    arguments = parser.parse_args()
    if arguments.folds:
        cross_validate(sentences_as_documents(arguments.shared / "data/jnlpba/train.conll"))
        return
    train, test = (read_corpus([arguments.shared / f"data/jnlpba/{part}.docs.iob2"]) for part in ("train", "test"))
    HmmTagger().fit(train[:2]).predict(train[:2])  # Loads the kernels.
    for name, options, peer in (
        ("defaults", {}, {}),
        ("order 12 as LingPipe", LINGPIPE_SETTINGS, LINGPIPE),
        ("order 50", {**PAPER_SETTINGS, "split": 0}, {}),
    ):
        figures = train_and_test(options, train, test)
        for measure in peer or figures:
            value = figures[measure]
            report(f"hmm jnlpba, {name}", measure, value, peer.get(measure), "LingPipe" if measure in peer else None)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    report("hmm jnlpba, order 50", "peak_mb", peak)


if __name__ == "__main__":
    main()
