"""The votes, against naive versions that work on lists of BIO tags."""

import random
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression

from medsift.document import Document, Entity, Tokens
from medsift.errors import InputError
from medsift.scoring import score
from medsift.taggers.folds import make_folds
from medsift.taggers.voting import VOTES
from medsift.taggers.voting.documents import cross_vote, vote_documents
from medsift.taggers.voting.logistic import Logistic, Rows

TYPES = ("drug", "duration", "reason")
NAMES = ("rules", "crf", "svm", "fourth", "fifth")


def spans_of(tags):
    """As conlleval reads them: an I that continues nothing starts a span."""
    spans = []
    for place, (before, tag) in enumerate(pairwise(["O", *tags])):
        if tag[0] == "I" and before[2:] == tag[2:]:
            spans[-1][1] = place + 1
        elif tag != "O":
            spans.append([place, place + 1, tag[2:]])
    return spans


def random_tags(chance, size):
    tags = []
    while len(tags) < size:
        label = chance.choice([*TYPES, None, None])
        tags += [f"B-{label}", *[f"I-{label}"] * chance.randrange(3)] if label else ["O"]
    return tags[:size]


def labelled(tags, name="1"):
    """One sentence of words of three letters."""
    text, starts = " ".join(["abc"] * len(tags)), np.arange(len(tags), dtype=np.int32) * 4
    entities = tuple(Entity(4 * a, 4 * b - 1, text[4 * a : 4 * b - 1], label) for a, b, label in spans_of(tags))
    return Document(name, text, entities, tokens=Tokens(starts, starts + 3, np.array([0, len(tags)], np.int32)))


def triples(document):
    return [(each.start, each.end, each.label) for each in document.entities]


def random_systems(seed, members):
    chance = random.Random(seed)
    sizes = [chance.randint(1, 12) for _ in range(150)]
    tags = {name: [random_tags(chance, size) for size in sizes] for name in NAMES[:members]}
    return tags, {name: [labelled(each, str(n)) for n, each in enumerate(own)] for name, own in tags.items()}


def naive_majority(tags, ranking):
    columns = zip(*(tags[name] for name in ranking), strict=True)
    return [next(tag for tag in column if column.count(tag) == max(Counter(column).values())) for column in columns]


def naive_local(tags, specialist, other, types):
    return [own if own[2:] in types else rest for own, rest in zip(tags[specialist], tags[other], strict=True)]


def check_against(naive, tags, voted):
    for place, document in enumerate(voted):
        assert triples(document) == triples(labelled(naive({name: own[place] for name, own in tags.items()})))
    assert len(voted) == 150


@pytest.mark.parametrize("members", [2, 3, 4, 5])
def test_majority_with_ties_to_the_first(members):
    tags, systems = random_systems(members, members)
    check_against(lambda own: naive_majority(own, NAMES[:members]), tags, vote_documents(systems, "majority"))


def test_majority_with_ties_to_the_best_on_the_gold():
    tags, systems = random_systems(0, 3)
    gold = systems["svm"][:20] + systems["crf"][20:30]
    voted = vote_documents(systems, "majority", gold=dict(enumerate(gold)))
    check_against(lambda own: naive_majority(own, ["svm", "crf", "rules"]), tags, voted)


@pytest.mark.parametrize("types", [None, ["drug"]])
@pytest.mark.parametrize(("specialist", "other"), [("crf", "svm"), ("svm", "crf")])
def test_local_votes(specialist, other, types):
    tags, systems = random_systems(1, 3)
    voted = vote_documents(systems, f"local-{specialist}", local_types=types)
    check_against(lambda own: naive_local(own, specialist, other, types or ["duration", "reason"]), tags, voted)


def test_without_gold_a_span_needs_half_the_systems_and_its_confidence_is_their_share():
    _, systems = random_systems(2, 3)
    for place, document in enumerate(vote_documents(systems, "spans")):
        proposed = Counter(span for own in systems.values() for span in triples(own[place]))
        assert triples(document) == sorted(span for span, count in proposed.items() if count >= 2)
        for span, entity in zip(triples(document), document.entities, strict=True):
            assert entity.voters == tuple(name for name, own in systems.items() if span in triples(own[place]))
            assert entity.confidence == round(len(entity.voters) / 3, 4)


@pytest.mark.parametrize("vote", VOTES)
@pytest.mark.parametrize("learns", [False, True])
def test_any_spans_at_all_give_valid_spans(vote, learns):
    chance, pieces = random.Random(3), ["Lasix", "40mg", "p.o.", ". ", "\n\n", " ", " ", "é́", "💊", "-", "The"]
    texts = ["", " ", *("".join(chance.choices(pieces, k=chance.randint(1, 25))) for _ in range(80))]

    def scribbled(number, text):
        ends = [sorted(chance.sample(range(len(text) + 1), 2)) for _ in range(chance.randrange(6) if text else 0)]
        sure = chance.choice([None, 0.0, 0.5, 1.0])
        entities = [Entity(a, b, text[a:b], chance.choice(TYPES), confidence=sure) for a, b in ends]
        return Document(str(number), text, tuple(entities))

    systems = {name: [scribbled(*each) for each in enumerate(texts)] for name in NAMES[:3]}
    voted = vote_documents(systems, vote, gold=dict(enumerate(systems["crf"][:50])) if learns else None)
    assert [document.text for document in voted] == texts
    for document in voted:
        assert all(first.end <= second.start for first, second in pairwise(document.entities))
        for each in document.entities:
            assert each.text == document.text[each.start : each.end] == each.text.strip() != ""
            assert 0 <= each.confidence <= 1


@pytest.mark.parametrize("vote", VOTES)
def test_agreed_spans_survive_inside_a_word_and_across_a_sentence_break(vote):
    text = "Gave antihypertensives for it. Then stopped.\n\nSee plan"
    agreed = tuple(
        Entity(*re.search(words, text).span(), words, label)
        for words, label in [("hypertens", "reason"), ("it. Then", "duration"), ("plan", "drug")]
    )
    (voted,) = vote_documents({name: [Document("1", text, agreed)] for name in NAMES[:3]}, vote)
    assert triples(voted) == [(each.start, each.end, each.label) for each in agreed]


def specialists():
    """The gold, and three systems. Only the last knows reasons, and the other two make the same mistakes there."""
    chance = random.Random(4)
    truth = [random_tags(chance, 12) for _ in range(300)]
    blind = [[tag.replace("reason", "duration") for tag in tags] for tags in truth]
    noisy = [tags if chance.random() < 0.85 else random_tags(chance, 12) for tags in truth]
    gold, *systems = ([labelled(t, str(n)) for n, t in enumerate(own)] for own in (truth, blind, blind, noisy))
    return gold, dict(zip(NAMES, systems, strict=False))


def test_the_span_vote_learns_whom_to_trust_for_a_type_and_how_far():
    gold, systems = specialists()
    voted = vote_documents(systems, "spans", gold=dict(enumerate(gold[:150])))[150:]
    assert score(gold, vote_documents(systems, "majority")).types["reason"].f1 == 0
    assert score(gold[150:], voted).types["reason"].f1 > 80
    assert score(gold[150:], voted).micro.f1 > max(score(gold, own).micro.f1 for own in systems.values())
    confidence = np.mean([each.confidence for document in voted for each in document.entities])
    assert 100 * confidence == pytest.approx(score(gold[150:], voted).micro.precision, abs=3)


def test_a_fold_is_voted_on_without_its_own_gold():
    gold, systems = specialists()
    fold = make_folds([replace(each, text=each.id) for each in gold], 3)[0]
    blanked = [replace(each, entities=()) if place in fold.test else each for place, each in enumerate(gold)]
    first, second = ([each.entities for each in cross_vote(own, systems, [fold])] for own in (gold, blanked))
    assert first == second
    assert len(first) == 100


def test_the_regression_matches_scikit_learn():
    chance = np.random.default_rng(0)
    values = chance.normal(size=(400, 5)).astype(np.float32)
    truth = values @ [2, -1, 0, 0.5, 1] + chance.logistic(size=400) > 0
    rows = Rows(np.tile(np.arange(1, 6, dtype=np.uint64), (400, 1)), values)
    ours = Logistic.fit(rows, truth, np.full(5, 4, np.float32))
    theirs = LogisticRegression(C=1 / 4, fit_intercept=False, tol=1e-8).fit(values, truth)
    assert ours.log_odds(rows) == pytest.approx(theirs.decision_function(values), abs=0.02)


@pytest.mark.parametrize(
    ("names", "vote", "types", "message"),
    [
        (["crf"], "majority", None, "from 2 to 30 members"),
        (["crf", "svm"], "loudest", None, "unknown vote"),
        (["crf", "other"], "local-crf", None, "named crf and svm"),
        (["crf", "svm"], "local-svm", ["gene"], "no such local type"),
        (["crf", "svm"], "local-svm", None, "no duration or reason"),
        (["crf", "svm"], "majority", ["drug"], "local types are for"),
    ],
)
def test_refusals(names, vote, types, message):
    with pytest.raises(InputError, match=message):
        vote_documents({name: [labelled(["B-drug"])] for name in names}, vote, local_types=types)
