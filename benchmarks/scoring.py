"""Reading and scoring beside seqeval, and the randomisation test. usage: scoring.py SHARED"""

import json
import logging
import os
import random
import re
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from seqeval.metrics import classification_report

from medsift.formats.corpus import read_corpus
from medsift.scoring import ALL, Scores, paired_randomisation, score


def show(job, measure, medsift, peer=None, peer_name=None):
    peer = peer and round(peer, 3)
    print(
        json.dumps({"job": job, "measure": measure, "medsift": round(medsift, 3), "peer": peer, "peer_name": peer_name})
    )


def timed(work):
    """The least CPU time of three runs, and the result."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def with_noise(content, seed):
    rng = random.Random(seed)
    return re.sub(
        r"\t.*", lambda tag: tag[0] if rng.random() > 0.05 else rng.choice(["\tO", "\tO", "\tI-DNA"]), content
    )


def tags_of(path):
    blocks = path.read_text("utf-8").split("\n\n")
    return [[line.rpartition("\t")[2] for line in block.split("\n")] for block in blocks if "\t" in block]


def false_alarms(scores, trials=2000):
    """Two real outputs, dealt at random between two systems for each document, make equally good systems."""
    dealer, both = np.random.default_rng(0), np.stack([each.counts[:200] for each in scores])
    p_values = []
    for trial in range(trials):
        deal = dealer.integers(2, size=200)
        first, second = (Scores(scores[0].labels, both[side, range(200)]) for side in (deal, 1 - deal))
        p_values.append(paired_randomisation(first, second, 999, seed=trial + 1)[ALL])
    return 100 * np.mean(np.array(p_values) < 0.05)


def main(shared):
    gold = shared / "data/jnlpba/train.docs.iob2"
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, f"{seed}.conll") for seed in range(2)]
        for seed, path in enumerate(outputs):
            path.write_text(with_noise(gold.read_text("utf-8"), seed), "utf-8")
        ours, first = timed(lambda: score(read_corpus(gold), read_corpus(outputs[0])))
        theirs, report = timed(lambda: classification_report(tags_of(gold), tags_of(outputs[0]), output_dict=True))
        assert abs(first.micro.f1 - 100 * report["micro avg"]["f1-score"]) < 1e-9
        second = score(read_corpus(gold), read_corpus(outputs[1]))
    show("Read JNLPBA's training set", "CPU seconds", timed(lambda: read_corpus(gold))[0])
    show("Read and score JNLPBA's training set", "CPU seconds", ours, theirs, "seqeval")
    show("10,000 shuffles of 2,000 documents", "CPU seconds", timed(lambda: paired_randomisation(first, second))[0])
    show("Randomisation test on equal systems", "percent rejected at 0.05", false_alarms([first, second]))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(Path(sys.argv[1]))
