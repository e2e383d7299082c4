"""`medsift extract` beside drug-named-entity-recognition: python benchmarks/extraction.py SHARED

Rates are of CPU time through the command line, less a run on one note, and the best of several runs taken in turn.
"""

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = ("medications", "rules")
MEASURES = {"test": None, "hard-cases": ("linked",)}
PEER = "drug-named-entity-recognition"
PEER_PROGRAM = """
import json, sys
from drug_named_entity_recognition import find_drugs
for line in open(sys.argv[1], encoding="utf-8"):
    find_drugs(json.loads(line)["text"].split())
"""


def report(job, measure, value, peer=None):
    print(
        json.dumps({"job": job, "measure": measure, "medsift": value, "peer": peer, "peer_name": peer and PEER}),
        flush=True,
    )


def run(*arguments, **environment):
    """CPU seconds, wall seconds and peak megabytes."""
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *arguments], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {arguments}")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started, round(usage.ru_maxrss / 1024)


def extract(model, notes, *more):
    return "-m", "medsift", "extract", "--model", model, notes, *more


def speed(shared, folder):
    notes, one = shared / "data/notes/mtsamples.jsonl", folder / "one.jsonl"
    lines = notes.read_text("utf-8").splitlines()
    words = sum(len(json.loads(line)["text"].split()) for line in lines)
    one.write_text(json.dumps({"id": "1", "text": "Lasix 40 mg daily for edema, and lisinoprl 5 mg."}))
    commands = {model: lambda path, model=model: extract(model, path) for model in MODELS}
    commands[PEER] = lambda path: ("-c", PEER_PROGRAM, path)
    rounds = [
        {(name, path): run(*command(path)) for name, command in commands.items() for path in (one, notes)}
        for _ in range(7)
    ]
    best = {key: min(each[key] for each in rounds) for key in rounds[0]}
    rates = {name: round(words / (best[name, notes][0] - best[name, one][0])) for name in commands}
    for model in MODELS:
        job = f"extract, {model}"
        report(job, "words a second", rates[model], rates[PEER])
        report(job, "peak MB", best[model, notes][2], best[PEER, notes][2])
        report(job, "seconds for one note", round(best[model, one][1], 2), round(best[PEER, one][1], 2))
        first = run(*extract(model, one), NUMBA_CACHE_DIR=str(folder / model))
        report(job, "seconds for the very first note", round(first[1], 1))
    report("--help", "seconds", round(min(run("-m", "medsift", "--help")[1] for _ in range(5)), 2))


def peer_record(text):
    from drug_named_entity_recognition import find_drugs

    words = list(re.finditer(r"\w+", text))
    found = find_drugs([word[0] for word in words])
    places = {(words[first].start(), words[stop - 1].end()) for _, first, stop in found}
    names = [{"start": start, "end": end, "text": text[start:end]} for start, end in sorted(places)]
    return {"medications": [{"drug": name, "status": "active"} for name in names]}


def accuracy(shared, folder):
    scorer = runpy.run_path(shared / "tools/score_medications.py")
    for split, measures in MEASURES.items():
        path, output = shared / f"data/medications/{split}.jsonl", folder / "found.jsonl"
        gold = scorer["load"](path)
        peer = scorer["score"](gold, {name: peer_record(note["text"]) for name, note in gold.items()})
        for model in MODELS:
            run(*extract(model, path, "-o", output))
            figures = scorer["score"](gold, scorer["load"](output))
            for measure in measures or figures:
                theirs = peer[measure] if measure == "drug" else None
                report(f"extract, {model}, {split}", measure, figures[measure], theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(sys.argv[1]), Path(scratch))  # First, as a child's peak memory starts from this process's.
        accuracy(Path(sys.argv[1]), Path(scratch))
