"""Figures of crfsuite_baseline.py, for the benchmarks that stand beside it.

It takes minutes, so a run of several benchmarks should set MEDSIFT_PEERS to the path of a new file, where the first to
need a figure leaves it for the rest.
"""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

NAME = "crfsuite_baseline.py"
SPLITS = {
    "jnlpba": ("jnlpba/train.conll", "jnlpba/test.conll"),
    "ncbi-disease": ("ncbi-disease/conll/train.tsv", "ncbi-disease/conll/test.tsv"),
    "bc5cdr": ("bc5cdr/conll/train.tsv", "bc5cdr/conll/test.tsv"),
}


@cache
def crfsuite(shared, corpus):
    """Its f1, train_s, tokens_per_s and peak_mb on one of SPLITS."""
    notebook = Path(os.environ.get("MEDSIFT_PEERS", os.devnull))
    lines = notebook.read_text().splitlines() if notebook.exists() else []
    known = dict(line.split(maxsplit=1) for line in lines if line.strip())
    if corpus not in known:
        command = [sys.executable, shared / "tools" / NAME, *(shared / "data" / name for name in SPLITS[corpus])]
        known[corpus] = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        with notebook.open("a") as file:
            print(corpus, known[corpus], file=file)
    return json.loads(known[corpus])
