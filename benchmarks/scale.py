"""Long runs and the interfaces around them: python benchmarks/scale.py SHARED [--notes N] [--model M] [--only A,B]

Wall time is measured, so the machine should be otherwise idle. Prints one JSON line for each figure.
"""

import argparse
import http.client
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MEDSIFT = [sys.executable, "-m", "medsift"]


def report(job, measure, value):
    print(json.dumps({"job": job, "measure": measure, "medsift": value, "peer": None, "peer_name": None}), flush=True)


def write_notes(path, texts, count):
    """The texts over and over. A different first line keeps each note distinct."""
    with path.open("w") as file:
        for number, text in zip(range(count), itertools.cycle(texts)):
            file.write(json.dumps({"id": f"n{number}", "text": f"Record {number}\n\n{text}"}) + "\n")
    return path


def timed(command):
    """Wall seconds, and the peak megabytes of the largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - started, round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def extract_command(options, notes, output, jobs):
    return [*MEDSIFT, "extract", *options.model_option, notes, "-o", output, "--jobs", str(jobs)]


def long_run(options, texts, folder):
    count, output = options.notes, folder / "long.parquet"
    small, large = (write_notes(folder / f"{each}.jsonl", texts, each) for each in (count // 10, count))
    timed([*MEDSIFT, "extract", *options.model_option, "--example", "-o", output])
    _, small_memory = timed(extract_command(options, small, output, 2))
    one_core, one_core_memory = timed(extract_command(options, large, output, 1))
    two_cores, memory = timed(extract_command(options, large, output, 2))
    job = f"{count:,} notes to Parquet"
    report(job, "seconds on one core", round(one_core, 1))
    report(job, "seconds on two cores", round(two_cores, 1))
    report(job, "two-core rate / one-core rate", round(one_core / two_cores, 2))
    report(job, "peak MB on one core", one_core_memory)
    report(job, "peak MB of the largest process on two cores", memory)
    report(f"{count // 10:,} notes to Parquet", "peak MB of the largest process on two cores", small_memory)


def kills(options, texts, folder):
    """Each kill falls at a random moment, and the run is resumed. One that ends is compared, and begun again."""
    notes = write_notes(folder / "kills.jsonl", texts, options.notes // 5)
    calm, disturbed = folder / "calm.parquet", folder / "disturbed.parquet"
    seconds, _ = timed(extract_command(options, notes, calm, 2))
    command = [*extract_command(options, notes, disturbed, 2), "--resume"]
    generator, killed, under_way, same = random.Random(0), 0, 0, True
    journal = folder / ".disturbed.parquet.checkpoint" / "journal"
    while killed < options.kills:
        before = journal.stat().st_size if journal.exists() else 1000  # More than the settings take.
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                same &= process.wait(generator.uniform(0.05, 0.7) * seconds) == 0
            except subprocess.TimeoutExpired:
                process.kill()
                killed += 1
                under_way += journal.exists() and journal.stat().st_size > before
        if disturbed.exists():
            same &= same_rows(calm, disturbed)
            disturbed.unlink()
    timed(command)
    same &= same_rows(calm, disturbed) and not list(folder.glob(".*"))
    report(f"a run killed {killed} times and resumed", "same rows as an undisturbed run", same)
    report(f"a run killed {killed} times and resumed", "kills after new work was kept", under_way)


def same_rows(first, second):
    import pyarrow.parquet as pq

    return pq.read_table(first).equals(pq.read_table(second))


def python_calls(options, texts, folder):
    import pandas as pd

    import medsift
    from medsift.models.extractor import Extractor

    chosen = {"model": options.model} if options.model else {}
    extractor, frame = Extractor(**chosen), pd.DataFrame({"text": texts})
    ways = {
        "batch": lambda: extractor.extract(texts),
        "a loop of single calls": lambda: [medsift.extract(text, **chosen) for text in texts],
        "the DataFrame call": lambda: medsift.extract_table(frame, **chosen),
    }
    seconds = {name: [] for name in ways}
    for _, (name, call) in itertools.product(range(4), ways.items()):
        started = time.process_time()
        call()
        seconds[name].append(time.process_time() - started)
    batch = min(seconds.pop("batch"))
    report(
        "extract from Python, in batches", "words a CPU second", round(sum(len(text.split()) for text in texts) / batch)
    )
    for name, taken in seconds.items():
        report(f"extract from Python, by {name}", "% of the batch rate", round(100 * batch / min(taken)))


def server(options, texts, folder):
    command = [*MEDSIFT, "serve", "--port", "0", "--tag-model", "rules", *options.model_option]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Serving at"))
            connection = http.client.HTTPConnection("127.0.0.1", int(line.split(";")[0].rpartition(":")[2]))
            waits = []
            for text in random.Random(0).sample(texts, 300):
                started = time.perf_counter()
                connection.request("POST", "/extract", json.dumps({"text": text}), {"Content-Type": "application/json"})
                assert "medications" in json.load(connection.getresponse())
                waits.append(1000 * (time.perf_counter() - started))
        finally:
            process.terminate()
    report("one note through the server", "median ms", round(statistics.median(waits), 1))


def main():
    # A child's peak memory starts from this process's, so the long run comes before anything large is imported.
    parts = {part.__name__: part for part in (long_run, kills, python_calls, server)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--notes", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--model")
    parser.add_argument("--only", default=",".join(parts))
    options = parser.parse_args()
    options.model_option = ["--model", options.model] if options.model else []
    with (options.shared / "data/notes/mtsamples.jsonl").open(encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in file]
    for name in options.only.split(","):
        with tempfile.TemporaryDirectory() as folder:
            parts[name](options, texts, Path(folder))


if __name__ == "__main__":
    main()
