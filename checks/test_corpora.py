"""The shared corpora load whole and survive conversion, and medication scores equal the independent scorer's."""

import json
import random
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest

from medsift.formats.corpus import read_corpus, write_corpus
from medsift.scoring import score, score_linked

SHARED = Path(__file__).parents[2] / "shared"
DATA = SHARED / "data"


def found(*patterns):
    return [str(path.relative_to(DATA)) for pattern in patterns for path in sorted(DATA.glob(pattern))]


def labels(documents):
    return Counter(entity.label for document in documents for entity in document.entities)


@pytest.mark.parametrize("name", found("*/*.conll", "*/*.iob2", "*/conll/*.tsv"))
def test_conll_counts(name):
    content, documents = (DATA / name).read_text("utf-8"), read_corpus(DATA / name)
    content, marks = re.subn(r"(?m)^(-DOCSTART-|###MEDLINE).*\n", "", content)
    sentences = [block.strip("\n").split("\n") for block in content.split("\n\n") if block.strip()]
    openings = Counter()
    for sentence in sentences:
        previous = "O"
        for line in sentence:
            tag = line.split("\t")[-1]
            if tag.startswith("B-") or (tag.startswith("I-") and previous[2:] != tag[2:]):
                openings[tag[2:]] += 1
            previous = tag
    assert labels(documents) == openings
    assert sum(len(each.tokens.starts) for each in documents) == sum(map(len, sentences))
    assert sum(len(each.tokens.sentences) - 1 for each in documents) == len(sentences)
    assert not marks or len(documents) == marks


@pytest.mark.parametrize("name", found("*/pubtator/**/*.txt"))
def test_pubtator_counts(name):
    content, documents = (DATA / name).read_text("utf-8"), read_corpus(DATA / name)
    assert len(documents) == content.count("|t|")
    assert labels(documents) == Counter(re.findall(r"(?m)^\d+\t\d+\t\d+\t.*?\t(\w+)", content))
    assert sum(len(each.meta.get("concept_links", ())) for each in documents) == content.count("\tCID\t")


@pytest.mark.parametrize("name", ["maccrobat", "chia-sample"])
def test_brat_counts(name):
    files, documents = list((DATA / name).glob("*.ann")), read_corpus(DATA / name)
    content = "\n".join(file.read_text("utf-8") for file in files)
    assert len(documents) == len(files)
    assert labels(documents) == Counter(re.findall(r"(?m)^T\d+\t(\S+)", content))
    assert sum(len(each.relations) for each in documents) == len(re.findall(r"(?m)^[ER*]\d*\t", content))


@pytest.mark.parametrize("name", found("concepts/*.jsonl", "medications/*.jsonl", "notes/*.jsonl"))
def test_jsonl_counts(name):
    records = [json.loads(line) for line in (DATA / name).read_bytes().splitlines()]
    assert [(each.id, len(each.entities), len(each.medications or ())) for each in read_corpus(DATA / name)] == [
        (each["id"], len(each.get("entities", ())), len(each.get("medications", ()))) for each in records
    ]


def spans(document):
    return sorted(
        (each.pieces, each.label, each.assertion or "", each.concept or "") for each in document.labelled_spans()
    )


WHOLE = ("jsonl", "brat", "bioc", "bioc-json")  # These hold any entity; the rest hold its bounds and type.
HOLDERS = {
    "concepts/dev.conll": (*WHOLE, "conll", "i2b2", "pubtator", "docbin"),
    "jnlpba/train.docs.iob2": ("conll",),
    "ncbi-disease/conll/devel.tsv": (*WHOLE, "conll", "i2b2", "pubtator", "docbin"),
    "bc5cdr/conll/devel.tsv": ("conll", "brat"),
    "ncbi-disease/pubtator/devel": (*WHOLE, "i2b2", "pubtator"),
    "bc5cdr/pubtator/CDR_DevelopmentSet.PubTator.txt": (*WHOLE, "pubtator"),
    "chia-sample": (*WHOLE, "i2b2", "pubtator"),
    "maccrobat": ("jsonl", "brat", "bioc"),
    "medications/dev.jsonl": (*WHOLE, "conll", "i2b2", "pubtator", "docbin"),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_round_trips(name, tmp_path):
    documents = read_corpus(DATA / name)
    for format in HOLDERS[name]:
        write_corpus(documents, tmp_path / format, format)
        again = read_corpus(tmp_path / format, format)
        assert score(documents, again).micro.f1 == 100, format
        if format in WHOLE:
            assert {each.id: (each.text, spans(each), each.relations) for each in again} == {
                each.id: (each.text, spans(each), each.relations) for each in documents
            }
        if format in ("brat", "i2b2") and documents[0].medications is not None:
            linked = score_linked(documents, again)
            assert linked.system_level().f1 == 100
            assert linked.status_accuracy == 100 or format == "i2b2"


def spoiled(note, rng):
    """The gold as a system might give it: with misses, repeats, moved ends, wrong links and wrong statuses."""

    def moved(span):
        return {"start": span["start"], "end": min(span["end"] + rng.choice([0] * 8 + [1, 4]), len(note["text"]))}

    medications = []
    for each in note["medications"]:
        for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 2])):
            donor = each if rng.random() < 0.85 else rng.choice(note["medications"])
            fields = {key: list(map(moved, donor[key])) for key in ("dose", "route", "frequency", "duration", "reason")}
            medications.append({"drug": moved(each["drug"]), **fields, "status": donor["status"]})
    return {"id": note["id"], "medications": medications}


@pytest.mark.parametrize("seed", range(5))
def test_medication_scores_equal_the_independent_scorers(seed, tmp_path):
    scorer, rng = runpy.run_path(str(SHARED / "tools/score_medications.py")), random.Random(seed)
    notes = scorer["load"](DATA / "medications/dev.jsonl")
    outputs = {name: spoiled(note, rng) for name, note in notes.items()}
    (tmp_path / "out.jsonl").write_text("\n".join(map(json.dumps, outputs.values())))
    gold, predicted = read_corpus(DATA / "medications/dev.jsonl"), read_corpus(tmp_path / "out.jsonl")
    scores, linked, theirs = score(gold, predicted), score_linked(gold, predicted), scorer["score"](notes, outputs)
    ours = {field: figures.f1 for field, figures in scores.types.items()}
    ours |= {"fields": scores.micro.f1, "linked": linked.system_level().f1, "status_accuracy": linked.status_accuracy}
    assert ours == pytest.approx({key: theirs[key] for key in ours}, abs=0.0051)
    assert 50 < ours["linked"] < 95
