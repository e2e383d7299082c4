"""Runs the benchmarks and writes the table in docs/benchmarks.md: python benchmarks/run.py SHARED FOLDER

Each script's figures are kept in FOLDER, and a script that has its file there is not run again.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
SCRIPTS = ("extraction", "scale", "dosage", "ensemble", "crf", "svm", "hmm", "scoring", "studies")
LEFT_OUT = ("medications, dev", "medications, test, ensemble")  # For tuning, and a repeat of extraction.py's.
NAMES = {
    "f1": "F1",
    "f1, p": "p, against the ensemble",
    "fields": "F1, all fields",
    "linked": "F1, fields with their drug",
    **{field: f"F1, {field}" for field in ("drug", "dose", "route", "frequency", "duration", "reason")},
    "fields, p": "p of all fields, against the ensemble",
    "linked, p": "p of linked fields, against the ensemble",
    "other notes' fields before": "F1 on dev, before",
    "other notes' fields after": "F1 on dev, after",
    "status_accuracy": "status right, %",
    "active_kept": "active drugs kept active, %",
    "allergy_recall": "allergies found, %",
    "allergy_as_active": "allergies given as active",
    "inactive_as_active": "other non-active drugs given as active",
    "train_s": "seconds to train",
    "load_s": "seconds to load",
    "tokens_per_s": "tokens tagged a second",
    "peak_mb": "peak MB",
    "model_mb": "MB on disk",
    "wall_s": "seconds on two cores",
    "cpu_s": "CPU seconds",
    "crfsuite_baseline.py": "CRFsuite",
    "drug-named-entity-recognition": "drug-NER",
}


def figures(script, shared, folder):
    path = folder / f"{script}.jsonl"
    if not path.exists():
        command, peers = [sys.executable, HERE / f"{script}.py", shared], {"MEDSIFT_PEERS": str(folder / "peers")}
        path.write_bytes(subprocess.run(command, env=os.environ | peers, stdout=subprocess.PIPE, check=True).stdout)
    return [row for row in map(json.loads, path.read_text().splitlines()) if not row["job"].startswith(LEFT_OUT)]


def shown(value):
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "{} of {}".format(*value)
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 1000 else f"{value:.0f}" if value >= 150 else f"{value:.4g}"


def speedup(measure, ours, theirs):
    ratio = ours / theirs if measure.endswith("a second") else theirs / ours if "seconds" in measure else None
    return "" if ratio is None else f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def table(rows):
    yield "| Job | Measure | medsift | Peer | Speed against the peer |"
    yield "|---|---|--:|--:|--:|"
    previous = None
    for row in rows:
        measure, peer, ratio = NAMES.get(row["measure"], row["measure"]), "", ""
        if row["peer"] is not None:
            peer = f"{NAMES.get(row['peer_name'], row['peer_name'])} {shown(row['peer'])}"
            ratio = speedup(measure, row["medsift"], row["peer"])
        job, previous = "" if row["job"] == previous else row["job"], row["job"]
        yield f"| {job} | {measure} | {shown(row['medsift'])} | {peer} | {ratio} |"


if __name__ == "__main__":
    shared, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    lines = "\n".join(table(row for script in SCRIPTS for row in figures(script, shared, folder)))
    PAGE.write_text(re.sub(r"(?m)^\| Job \|.*(\n\|.*)*", lambda _: lines, PAGE.read_text("utf-8")), "utf-8")
