import random
import re

import numpy as np
import pytest

from medsift.document import Document, Entity
from medsift.errors import InputError
from medsift.features import GROUPS, FeatureOptions
from medsift.taggers.base import Tagger
from medsift.taggers.crf import MAX_TYPES, CrfTagger
from medsift.taggers.pos import PosTagger
from medsift.text.batch import tokenize

DISEASES = ["gout", "renal failure", "asthma", "acute chest syndrome", "anemia", "migraine"]
CHEMICALS = ["aspirin", "valproic acid", "lithium", "cisplatin", "heparin"]
FRAMES = ["We saw {D} after {C}.", "{C} was given for {D}.", "No one had {D} at home.", "They went home after a week."]


def marked(text):
    """A document from text such as "She has [gout|Disease]"."""
    plain, entities = "", []
    for before, span, label in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", text):
        plain += before
        entities += [Entity(len(plain), len(plain) + len(span), span, label)] if span else []
        plain += span
    return Document("d", plain, tuple(entities))


def corpus(count=60, frames=FRAMES, diseases=DISEASES, chemicals=CHEMICALS):
    draw = random.Random(0)

    def sentence():
        return draw.choice(frames).format(
            D=f"[{draw.choice(diseases)}|Disease]", C=f"[{draw.choice(chemicals)}|Chemical]"
        )

    return [marked("\n\n".join(sentence() for _ in range(3))) for _ in range(count)]


def found(tagger, text):
    return [(entity.text, entity.label) for entity in tagger.predict(text)[0].entities]


@pytest.fixture(scope="module")
def tagger():
    return CrfTagger().fit(corpus())


@pytest.mark.parametrize(
    "options",
    [{}, {"scheme": "bio"}, {"trainer": "lbfgs"}, {"features": "baseline"}, {"features": "words,pos,orthography"}],
)
def test_it_learns_and_reloads(options, tmp_path):
    fitted = CrfTagger(**options).fit(corpus())
    assert found(fitted, "We saw renal failure after lithium.") == [
        ("renal failure", "Disease"),
        ("lithium", "Chemical"),
    ]
    fitted.save(tmp_path / "model")
    assert Tagger.load(tmp_path / "model").predict(corpus(5)) == fitted.predict(corpus(5))


@pytest.mark.parametrize("group", [name for name in GROUPS if GROUPS[name] and "semantic" not in name])
@pytest.mark.parametrize("window", [0, 4])
def test_any_group_alone_gives_valid_spans(group, window):
    documents = corpus(5)
    for document in CrfTagger(FeatureOptions(group, window)).fit(documents).predict([*documents, "", "(AB)"]):
        assert all(0 < entity.confidence <= 1 for entity in document.entities)
        assert all(a.end <= b.start for a, b in zip(document.entities, document.entities[1:], strict=False))


def test_the_vocabulary_finds_names_that_training_never_had(tagger):
    assert found(tagger, "Seen: pancreatitis, with methotrexate.") == [
        ("pancreatitis", "Disease"),
        ("methotrexate", "Chemical"),
    ]


def test_a_users_lexicon_decides_what_spelling_cannot(tmp_path):
    draw = random.Random(1)
    names = ["".join(draw.choices("bcdfghklmnpqrt", k=7)) for _ in range(200)]
    listed = names[::2]
    documents = [marked(f"We saw [{name}|X] here." if name in listed else f"We saw {name} here.") for name in names]
    CrfTagger(FeatureOptions(lexicons={"x": listed})).fit(documents[:150]).save(tmp_path / "model")
    predicted = Tagger.load(tmp_path / "model").predict(documents[150:])
    assert [entity.text for document in predicted for entity in document.entities] == listed[75:]


def test_a_short_form_takes_after_its_long_form_in_its_own_document():
    frames = [*FRAMES, "Then {D} came back.", "Then MRI came back.", "Then [CHF|Disease] came back.", "It was {D} (x)."]
    fitted = CrfTagger().fit(corpus(frames=frames))
    defining, using = "We saw renal failure (RF) after lithium.", "Then RF came back."
    assert fitted.predict(f"{defining} {using}")[0].entities[-1].start == len(defining) + len(" Then ")
    unrelated = "They went home with a resting facility (RF). " + using
    assert found(fitted, unrelated) == []
    assert fitted.predict([defining, using])[1].entities == fitted.predict(using)[0].entities


def test_only_the_chosen_sentences_are_tagged(tagger):
    batch = tokenize(
        [Document("d", "We saw gout after aspirin. No one had asthma at home. We saw anemia after lithium.")]
    )
    everything, chosen = tagger.tag(batch), tagger.tag(batch, np.array([2, 1], np.int32))
    for whole, part in zip(everything.select(everything.firsts >= batch.sentences[1])[:4], chosen[:4], strict=True):
        np.testing.assert_array_equal(whole, part)
    assert len(chosen.firsts) == 3
    assert len(tagger.tag(batch, np.zeros(0, np.int32)).firsts) == 0


def test_n_best_starts_with_the_prediction(tagger):
    text = "They went home. We saw gout after aspirin."
    first, second = tagger.n_best(text, 4)
    assert first[0].entities == ()
    assert [(entity.text, entity.label) for entity in second[0].entities] == found(tagger, text)
    probabilities = [reading.probability for reading in second]
    assert probabilities == sorted(probabilities, reverse=True) and sum(probabilities) <= 1
    assert len({reading.entities for reading in second}) == 4
    assert tagger.n_best("", 3) == []


def test_a_warm_start_learns_a_new_type_and_keeps_the_old(tagger):
    before = tagger.predict(corpus(10))
    notes = [marked(f"Lithium was given for gout on [ward {number}|Building].") for number in range(20)]
    adapted = CrfTagger(start=tagger).fit(notes)
    assert adapted.labels == ("Building", "Chemical", "Disease")
    assert found(adapted, "Heparin was given for asthma on ward 31.") == [
        ("Heparin", "Chemical"),
        ("asthma", "Disease"),
        ("ward 31", "Building"),
    ]
    assert [found(adapted, each.text) for each in before] == [found(tagger, each.text) for each in before]
    assert tagger.predict(corpus(10)) == before


def test_forty_types_are_learnt():
    documents = [marked(f"We saw [item {number}|T{number}] today.") for number in range(40)] * 8
    fitted = CrfTagger().fit(documents)
    assert [found(fitted, each.text) for each in documents[:40]] == [[(f"item {n}", f"T{n}")] for n in range(40)]


def test_too_many_types_are_refused():
    with pytest.raises(InputError, match="limit"):
        CrfTagger().fit([marked(f"[x|T{number}]") for number in range(MAX_TYPES + 1)])


@pytest.mark.parametrize(
    "options",
    [{"trainer": "sgd"}, {"scheme": "io"}, {"epochs": 0}, {"c": 0}, {"c": float("nan")}, {"features": "wrods"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        CrfTagger(**options)


def test_training_reports_each_pass():
    seen = []
    CrfTagger(epochs=3).fit(corpus(3), progress=lambda stage, done, total: seen.append((done, total)))
    assert seen == [(1, 3), (2, 3), (3, 3)]


def test_the_bundled_part_of_speech_tagger():
    pos = PosTagger.bundled()
    tags = pos.tag(tokenize([Document("d", "The cells were rapidly activated by two novel proteins.")]))
    assert " ".join(pos.tags[tag] for tag in tags) == "DT NNS VBD RB VBN IN CD JJ NNS ."
