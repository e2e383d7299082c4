import csv
import io
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from medsift.cli import build

CONLL = "Takes\tO\nLasix\tB-x\n40mg\tO\np.o.\tO\n\nNo\tO\nmore\tO\n\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tag(arguments, **options):
    result = CliRunner().invoke(build(), f"tag --model rules {arguments}", catch_exceptions=False, **options)
    assert result.exit_code == 0
    return result.stdout


def test_a_record_has_the_entities():
    record = json.loads(tag("- --input-format text", input="Takes Lasix"))
    assert record == {"id": "stdin", "entities": [{"start": 6, "end": 11, "text": "Lasix", "label": "drug"}]}


@pytest.mark.parametrize("suffix", [".conll", ".tsv"])
def test_conll_keeps_its_tokens_and_sentences(suffix):
    Path(f"in{suffix}").write_text(CONLL)
    tag(f"in{suffix} -o out{suffix}")
    lines = Path(f"out{suffix}").read_text().strip().split("\n")
    assert [line.split("\t")[0] for line in lines] == [line.split("\t")[0] for line in CONLL.strip().split("\n")]
    assert lines[1:3] == ["Lasix\tB-drug", "40mg\tB-dose"]


def test_offsets_into_conll_come_with_their_text():
    Path("in.conll").write_text(CONLL)
    record = json.loads(tag("in.conll").splitlines()[0])
    assert [record["text"][each["start"] : each["end"]] for each in record["entities"]] == ["Lasix", "40mg", "p.o."]


def test_a_table_of_notes_gives_a_row_for_each_entity():
    Path("in.tsv").write_text("id\ttext\na\tLasix daily\nb\tWell.\n")
    rows = csv.DictReader(io.StringIO(tag("in.tsv --format csv")))
    assert [(row["id"], row["text"], row["label"]) for row in rows] == [
        ("a", "Lasix", "drug"), ("a", "daily", "frequency"), ("b", "", ""),
    ]  # fmt: skip
    assert "Lasix drug 0-5" in " ".join(tag("in.tsv --format table").split())
