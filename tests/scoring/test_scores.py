import random

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from medsift.document import Document, Entity, Medication, Regimen, Span
from medsift.errors import InputError
from medsift.formats.corpus import read_corpus
from medsift.scoring import count_mistakes, find_mistakes, score, score_linked

TEXT = "abcdefghijklmnopqrstuvwxyz" * 3


def marked(*spans, name="1", text=TEXT):
    return [Document(name, text, tuple(Entity(start, end, TEXT[start:end], label) for start, end, label in spans))]


def from_tags(path, sentences, **options):
    path.write_text("".join("".join(f"w\t{tag}\n" for tag in tags) + "\n" for tags in sentences))
    return read_corpus(path, **options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("scheme", "prefixes"), [("iob2", "BI"), ("iobes", "BIES")])
@pytest.mark.parametrize("mode", ["conlleval", "strict"])
def test_scores_equal_seqevals_on_valid_and_invalid_tags(tmp_path, scheme, prefixes, mode):
    metrics, schemes = pytest.importorskip("seqeval.metrics"), pytest.importorskip("seqeval.scheme")
    rng = random.Random(0)
    tags = ["O", "O", *(f"{prefix}-{label}" for prefix in prefixes for label in ("x", "y-z"))]
    options = {"mode": "strict", "scheme": getattr(schemes, scheme.upper())} if mode == "strict" else {}
    for round in range(30):
        chunks = [["O"], ["B-x", "I-x"], ["B-y-z"]] if scheme == "iob2" else [["O"], ["B-x", "I-x", "E-x"], ["S-y-z"]]
        choices = chunks if round % 2 else [[tag] for tag in tags]
        gold = [[tag for chunk in rng.choices(choices, k=rng.randint(1, 8)) for tag in chunk] for _ in range(40)]
        predicted = [[rng.choice(tags) if rng.random() < 0.2 else tag for tag in sentence] for sentence in gold]
        report = metrics.classification_report(gold, predicted, output_dict=True, **options)
        sides = [from_tags(tmp_path / "a.conll", side, scheme=scheme) for side in (gold, predicted)]
        scores = score(*sides, mode)
        for name, ours in {**scores.types, "micro avg": scores.micro, "macro avg": scores.macro}.items():
            theirs = [100 * report[name][key] for key in ("precision", "recall", "f1-score")]
            assert ours[:4] == pytest.approx([*theirs, report[name]["support"]])


def test_repairs_are_counted_and_adjacent_iobes_entities_stay_apart(tmp_path):
    gold = from_tags(tmp_path / "a.conll", [["B-x", "O", "B-x", "I-x"]])
    predicted = from_tags(tmp_path / "a.conll", [["B-x", "O", "I-x", "I-x"]])
    assert (score(gold, predicted).micro.correct, score(gold, predicted, "strict").micro[3:]) == (2, (2, 1, 1))
    assert score(gold, predicted).repairs == (0, 1)
    assert score(gold, from_tags(tmp_path / "a.conll", [["O", "O", "S-x", "S-x"]])).micro.f1 == 0


def test_overlap_is_a_largest_matching_in_any_order():
    rng = random.Random(0)
    for _ in range(400):
        gold, predicted = (
            sorted({(start, start + rng.randint(1, 9), rng.choice("xy")) for start in rng.choices(range(25), k=8)})
            for _ in range(2)
        )
        touches = [[a[2] == b[2] and a[0] < b[1] and b[0] < a[1] for b in predicted] for a in gold]
        largest = np.sum(maximum_bipartite_matching(csr_array(np.array(touches))) >= 0)
        rng.shuffle(gold)
        assert score(marked(*gold), marked(*predicted), "overlap").micro.correct == largest


def test_left_and_right_need_the_type_and_match_once():
    gold = marked((0, 5, "x"), (10, 15, "x"), (20, 25, "x"), (30, 35, "x"))
    predicted = marked((0, 3, "x"), (0, 4, "x"), (12, 15, "x"), (22, 25, "x"), (30, 35, "y"))
    assert [score(gold, predicted, mode).micro.correct for mode in ("conlleval", "left", "right")] == [0, 1, 2]
    assert score(gold, predicted, types=["y"]).micro[3:] == (0, 1, 0)


def test_documents_pair_by_id_and_predictions_may_lack_text():
    gold = marked((0, 2, "x"), name="a") + marked((3, 5, "x"), name="b")
    assert score(gold, marked((3, 5, "x"), name="b", text="") + marked(name="a", text="")).counts.tolist() == [
        [[0, 0, 1]],
        [[1, 0, 0]],
    ]


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (marked(name="2"), "no prediction for 1; no gold for 2"),
        (marked() + marked(name="2"), "same documents"),
        (marked(text="other"), "different texts"),
        ([Document("1", "", (Entity(0, 2, "zz", "x"),))], "another text"),
    ],
)
def test_other_documents_are_an_error(predicted, message):
    with pytest.raises(InputError, match=message):
        score(marked((0, 2, "x")), predicted)


def test_conll_pairs_by_text_and_must_have_the_same_tokens(tmp_path):
    def read(content):
        (tmp_path / "a.conll").write_text(content)
        return read_corpus(tmp_path / "a.conll")

    gold = read("###MEDLINE:5\nab O\n\nc B-x\n###MEDLINE:6\nd B-x\n")
    assert score(gold, read("ab O\n\nc B-x\n\nd O\n")).counts.tolist() == [[[1, 0, 0]], [[0, 0, 1]]]
    assert score([Document("n", " abc\n d", (Entity(3, 4, "c", "x"),))], read("ab O\nc B-x\nd O")).micro.f1 == 100
    for other in "ab O\nc O\n", "ab O\nc O\ne O\n", "a O\nb O\nc O\nd O\n", "-DOCSTART-\nab O\nc O\nd O\n":
        with pytest.raises(InputError, match="must cover the same"):
            score(gold, read(other))


def test_each_kind_of_mistake():
    gold = marked(*((start, start + 4, "x") for start in range(0, 70, 10)))
    predicted = marked(
        (0, 4, "x"), (10, 14, "y"), (21, 24, "x"), (30, 36, "x"), (42, 46, "x"), (51, 53, "y"), (70, 72, "y")
    )
    mistakes = find_mistakes(gold, predicted)
    kinds = ["type confusion", "too short", "too long", "shifted", "type confusion", "no detection", "spurious"]
    assert [mistake.kind for mistake in mistakes] == kinds
    assert (mistakes[1].gold.text, mistakes[1].predicted.text) == ("uvwx", "vwx")
    assert (count_mistakes(mistakes)["x"]["boundary"], count_mistakes(mistakes)["y"]["spurious"]) == (3, 1)


NOTE = "Lasix 40 mg daily. Toprol XL 25 mg. Allergy: sulfa"


def medication(drug, status="active", **fields):
    def span(words):
        return Span(NOTE.index(words), NOTE.index(words) + len(words), words)

    return Medication(span(drug), (Regimen(**{name: (span(words),) for name, words in fields.items()}),), status=status)


def test_linked_scores_by_hand():
    gold = (
        medication("Lasix", dose="40 mg", frequency="daily"),
        medication("Toprol XL", dose="25 mg"),
        medication("sulfa", "allergy"),
    )
    predicted = (
        medication("Lasix", dose="25 mg", frequency="daily."),
        medication("Toprol", "stopped", dose="25 mg"),
        medication("sulfa"),
    )
    sides = [
        [Document(name, NOTE, medications=own) for name, own in (("a", side), ("b", gold[:1]), ("c", ()))]
        for side in (gold, predicted)
    ]
    linked = score_linked(*sides)
    first_note = {view: scores.counts[0].sum(0).tolist() for view, scores in linked.views.items()}
    assert first_note == {
        ("horizontal", "exact"): [2, 3, 3],
        ("horizontal", "inexact"): [5, 2, 3],
        ("vertical", "exact"): [3, 1, 2],
        ("vertical", "inexact"): [5, 0, 3],
    }
    assert (linked.system_level().f1, linked.patient_level().f1) == pytest.approx((62.5, 70))
    assert linked.status_accuracy == 50
    assert score(*sides).micro == linked.system_level("vertical")
