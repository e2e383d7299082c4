import copy
import json
import random

import numpy as np
import pytest

from medsift.document import Document, Entity, Medication, Regimen, Relation, Span, Tokens
from medsift.errors import InputError
from medsift.formats.jsonl import from_record, read_jsonl, to_record, write_jsonl

TEXT = "Prednisone 40 mg daily, then 20 mg for gout"


def span(words):
    return Span(TEXT.index(words), TEXT.index(words) + len(words), words)


STEPS = Regimen(dose=(span("40 mg"),), frequency=(span("daily"),)), Regimen(dose=(span("20 mg"),))
TAPER = Document("n1", TEXT, medications=(Medication(span("Prednisone"), STEPS, (span("gout"),)),), meta={"ward": 7})
LINKED = Document(
    "n2",
    TEXT,
    (Entity(0, 10, "Prednisone", "drug"), Entity(11, 34, "40 mg", "dose", fragments=((11, 13), (32, 34)))),
    relations=(Relation("takes", (("Arg1", 0), ("Arg2", 1))),),
    tokens=Tokens(np.array([0, 11]), np.array([10, 13]), np.array([0, 2]), {"pos": ["NN", "CD"]}),
)


def test_a_record_has_flat_lists_beside_its_steps():
    (medication,) = to_record(TAPER, text=False)["medications"]
    assert list(medication)[:5] == ["drug", "dose", "route", "frequency", "duration"]
    assert medication["dose"] == [{"start": 11, "end": 16, "text": "40 mg"}, {"start": 29, "end": 34, "text": "20 mg"}]
    assert (medication["route"], medication["status"], len(medication["regimens"])) == ([], "active", 2)


def test_documents_survive_a_file(tmp_path):
    documents = [TAPER, LINKED, Document("n3", "", medications=())]
    with (tmp_path / "a.jsonl").open("wb") as file:
        write_jsonl(documents, file)
    taper, linked, empty = read_jsonl(tmp_path / "a.jsonl")
    assert (taper, empty) == (TAPER, documents[2])
    assert to_record(linked) == to_record(LINKED)
    assert linked.tokens.ends.tolist() == [10, 13]


def test_predictions_need_no_text():
    assert from_record(to_record(TAPER, text=False)).medications == TAPER.medications


def test_corrected_flat_lists_win_over_the_steps():
    record = to_record(TAPER)
    del record["medications"][0]["dose"][1]
    assert from_record(record).medications[0].dose == (span("40 mg"),)


def test_a_span_need_not_quote_its_text():
    record = {"text": TEXT, "entities": [{"start": 0, "end": 10, "label": "drug"}]}
    assert from_record(record).entities[0].text == "Prednisone"


@pytest.mark.parametrize(
    ("text", "start", "cause"),
    [("a\r\nLasix", 2, "CRLF"), ("😀 Lasix.", 3, "UTF-16"), ("µ Lasix.", 3, "bytes"), ("a Lasix", 5, "past the text")],
)
def test_a_shifted_span_is_explained_without_quoting_it(tmp_path, text, start, cause):
    record = {"text": text, "entities": [{"start": start, "end": start + 5, "text": "Lasix", "label": "drug"}]}
    (tmp_path / "a.jsonl").write_text("\n" + json.dumps(record))
    with pytest.raises(InputError, match=f"a.jsonl, line 2: .*{cause}") as error:
        list(read_jsonl(tmp_path / "a.jsonl"))
    assert "Lasix" not in str(error.value)


def test_a_damaged_record_is_refused_or_read_with_true_spans():
    generator = random.Random(0)
    junk = [None, -1, 5, 2**70, 1.5, True, "", "SECRET", [], [[]], [3], {}, {"start": 1, "end": 2}]
    refused = 0
    for _ in range(3000):
        record = parent = to_record(generator.choice([TAPER, LINKED]))
        while True:
            key = generator.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], dict | list) and parent[key] and generator.random() < 0.8):
                break
            parent = parent[key]
        parent[key] = copy.deepcopy(generator.choice(junk))
        try:
            document = from_record(record)
        except InputError as error:
            refused += 1
            assert "SECRET" not in str(error)
            continue
        for each in document.labelled_spans() if document.text else ():
            assert each.text == " ".join(document.text[start:end] for start, end in each.pieces)
    assert 1000 < refused < 2900
