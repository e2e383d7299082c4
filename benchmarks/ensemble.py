"""The accuracy of the bundled models and of voting: python benchmarks/ensemble.py SHARED [PART...]

The parts are members, calibration, adapting, hidden, concepts and jnlpba. Together they take about four CPU minutes.
P-values are from the two-sided paired randomisation test over documents.
"""

import json
import sys
from pathlib import Path

import ensemble_measures as measures

import medsift
from medsift.scoring import ALL, paired_randomisation
from medsift.taggers.ensemble import Ensemble

SPLITS = ("dev", "test")


def report(job, figures):
    for measure, value in figures.items():
        rounded = round(float(value), 4 if measure.endswith(", p") else 2)
        print(
            json.dumps({"job": job, "measure": measure, "medsift": rounded, "peer": None, "peer_name": None}),
            flush=True,
        )


def notes(data, split):
    return medsift.read_corpus(data / f"medications/{split}.jsonl")


def members(data):
    for split in SPLITS:
        for name, figures in measures.against_members(medsift.load("medications"), notes(data, split)).items():
            report(f"medications, {split}, {name}", figures)


def calibration(data):
    for split in SPLITS:
        gold = notes(data, split)
        report(f"medications, {split}, confidence", measures.calibration(gold, measures.extracted("medications", gold)))


def adapting(data):
    report("medications, adapted, dev", measures.house_style(medsift.load("medications"), notes(data, "dev")))


def hidden(data):
    """Each fifth is hidden in turn, as a few common drugs make up much of any one fifth's mentions."""
    train, counts = notes(data, "train"), {split: [] for split in SPLITS}
    for fifth in range(5):
        model, names = measures.without_a_fifth(train, fifth)
        for split, rows in counts.items():
            rows.append(measures.names_found(model, names, notes(data, split)))
    for split, rows in counts.items():
        found, mentions = map(sum, zip(*rows, strict=True))
        worst = min(100 * own / total for own, total in rows)
        figures = {"mentions": mentions, "found, %": 100 * found / mentions, "found in the worst fifth, %": worst}
        report(f"medications, {split}, hidden names", figures)


def _with_members(job, ensemble, gold):
    predicted = ensemble.predict(gold)
    voted = medsift.score(gold, predicted)
    report(f"{job}, ensemble", {"f1": voted.micro.f1})
    for name, member in ensemble.members.items():
        alone = medsift.score(gold, member.predict(gold))
        report(f"{job}, {name}", {"f1": alone.micro.f1, "f1, p": paired_randomisation(voted, alone)[ALL]})
    report(f"{job}, confidence", measures.calibration(gold, predicted))


def concepts(data):
    model, excerpts = medsift.load("concepts"), medsift.read_corpus(data / "concepts/dev.conll")
    _with_members("concepts, dev", model.tagger, excerpts)
    report("concepts, dev, assertions", {"right, %": measures.assertions_right(model, excerpts)})


def jnlpba(data):
    train, test = (medsift.read_corpus(data / f"jnlpba/{split}.docs.iob2") for split in ("train", "test"))
    _with_members("jnlpba, test", Ensemble().fit(train), test)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (members, calibration, adapting, hidden, concepts, jnlpba)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1], "data"))
