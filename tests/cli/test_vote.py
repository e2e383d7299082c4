import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from medsift.cli import build
from medsift.errors import InputError

TEXT = "Take Lasix 40mg for edema"


@pytest.fixture(autouse=True)
def three_systems(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.jsonl", record(Lasix="drug", edema="reason"))
    write("b.jsonl", record(Lasix="drug", **{"40mg": "dose"}))
    write("c.jsonl", record(Lasix="drug", Take="route", **{"40mg": "dose"}))


def record(name="1", text=TEXT, **labels):
    entities = [
        {"start": text.index(words), "end": text.index(words) + len(words), "text": words, "label": label}
        for words, label in labels.items()
    ]
    return {"id": name, "text": text, "entities": entities}


def write(name, *records):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))


def vote(arguments):
    result = CliRunner().invoke(build(), ["vote", *shlex.split(arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return [json.loads(line) for line in result.stdout.splitlines()]


def winners(arguments):
    return {each["text"]: each.get("voters", []) for each in vote(arguments)[-1]["entities"]}


def test_the_majority_wins_and_names_its_voters():
    assert winners("a.jsonl b.jsonl big=c.jsonl") == {"Lasix": ["a", "b", "big"], "40mg": ["b", "big"]}
    assert list(winners("a.jsonl b.jsonl c.jsonl --min-confidence 0.9")) == ["Lasix"]


def test_a_local_vote():
    assert list(winners("crf=a.jsonl svm=b.jsonl --vote local-crf")) == ["Lasix", "40mg", "edema"]
    assert list(winners("crf=a.jsonl svm=b.jsonl --vote local-crf --local-types drug")) == ["Lasix", "40mg"]


@pytest.mark.parametrize("order", ["a.jsonl b.jsonl pieces.conll", "pieces.conll a.jsonl b.jsonl"])
def test_a_system_with_other_tokens(order):
    Path("pieces.conll").write_text("Take O\nLa B-drug\nsix I-drug\n40 B-dose\nmg I-dose\nfor O\nedema B-reason\n")
    found = {text.replace(" ", ""): sorted(voters) for text, voters in winners(order).items()}
    assert found == {"Lasix": ["a", "b", "pieces"], "40mg": ["b", "pieces"], "edema": ["a", "pieces"]}


def test_files_in_another_order_and_without_text():
    notes = [record(Lasix="drug"), record("2", "Stop aspirin", aspirin="drug")]
    bare = [{key: each[key] for key in ("id", "entities")} for each in notes]
    write("a.jsonl", *bare)
    write("b.jsonl", *bare[::-1])
    write("notes.jsonl", *({key: each[key] for key in ("id", "text")} for each in notes))
    assert winners("a.jsonl b.jsonl --notes notes.jsonl") == {"aspirin": ["a", "b"]}
    with pytest.raises(InputError, match="--notes"):
        vote("a.jsonl b.jsonl")


def test_gold_for_some_notes_teaches_whom_to_trust():
    texts = [f"Note {number}: {TEXT}" for number in range(40)]
    right = [record(str(n), text, Lasix="drug", edema="reason") for n, text in enumerate(texts)]
    wrong = [record(str(n), text, Lasix="drug", Take="reason") for n, text in enumerate(texts)]
    for name, records in {"a": wrong, "b": wrong, "c": right, "gold": right[:20]}.items():
        write(f"{name}.jsonl", *records)
    assert list(winners("a.jsonl b.jsonl c.jsonl")) == ["Take", "Lasix"]
    assert list(winners("a.jsonl b.jsonl c.jsonl --gold gold.jsonl")) == ["Lasix", "edema"]


def test_files_with_one_stem_are_named_by_their_paths():
    Path("other").mkdir()
    write("other/a.jsonl", record(Lasix="drug"))
    assert winners("a.jsonl other/a.jsonl")["Lasix"] == ["a.jsonl", "other/a.jsonl"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.jsonl", "two or more"),
        ("a.jsonl a.jsonl", "each once"),
        ("a.jsonl b.jsonl --vote loudest", "unknown vote"),
        ("a.jsonl b.jsonl --vote local-svm", "named crf and svm"),
        ("a.jsonl b.jsonl --min-confidence 90", "from 0 to 1"),
        ("a.jsonl b.jsonl -o b.jsonl", "input"),
        ("a.jsonl unrelated.jsonl", "unrelated does not fit"),
        ("a.jsonl b.jsonl --gold unrelated.jsonl", "no labelled document"),
    ],
)
def test_refusals(arguments, message):
    write("unrelated.jsonl", record("9", "Stop aspirin", aspirin="drug"))
    with pytest.raises(InputError, match=message) as refusal:
        vote(arguments)
    assert "aspirin" not in str(refusal.value)
