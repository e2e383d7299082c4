"""The SVM beside CRFsuite, on JNLPBA's official split: python benchmarks/svm.py SHARED [DEGREE...]

Times are CPU seconds with the kernels compiled. Like the peer's, they include building features but not reading files.
Training includes laying out the tables for tagging.
"""

import json
import multiprocessing
import resource
import sys
import time
from itertools import product
from pathlib import Path

import peers


def measure(data, degree, features):
    from medsift.formats.corpus import read_corpus
    from medsift.scoring import score
    from medsift.taggers.svm import SvmTagger

    train, test = (read_corpus([data / name]) for name in peers.SPLITS["jnlpba"])
    SvmTagger(features, degree=degree).fit(train[:2]).predict(train[:2])
    started = time.process_time()
    tagger = SvmTagger(features, degree=degree).fit(train)
    tagger.predict("The first call lays out the tables.")
    trained = time.process_time()
    predicted = tagger.predict(test)
    tagged = time.process_time()
    return {
        "f1": round(score(test, predicted).micro.f1, 2),
        "train_s": round(trained - started, 2),
        "tokens_per_s": round(sum(len(document.tokens.starts) for document in test) / (tagged - trained)),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def main(shared, degrees):
    peer = peers.crfsuite(shared, "jnlpba")
    for degree, features in product(degrees, ("paper", "default")):
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # A new process, so that the peak is this job's.
            figures = pool.apply(measure, (shared / "data", degree, features))
        for name, value in figures.items():
            job = f"svm jnlpba, degree {degree}, {features} features"
            row = {"job": job, "measure": name, "medsift": value, "peer": peer[name], "peer_name": peers.NAME}
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(degree) for degree in sys.argv[2:]] or [1, 2])
