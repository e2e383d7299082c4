import random
from dataclasses import replace

import numpy as np
import pytest

from medsift.document import Document, Entity
from medsift.errors import InputError
from medsift.taggers.base import Tagger, restore
from medsift.taggers.by_type import ByType
from medsift.taggers.hmm import HmmTagger
from medsift.taggers.rules import RuleTagger
from medsift.text.flat import flatten
from medsift.text.spans import TokenSpans


def note(text, **phrases):
    spans = [(text.index(phrase), phrase, label) for label, phrase in phrases.items()]
    return Document("d", text, tuple(Entity(at, at + len(phrase), phrase, label) for at, phrase, label in spans))


NOTES = [
    note("She has left knee pain and takes aspirin.", problem="left knee pain", site="knee", drug="aspirin"),
    note("He takes heparin for a clot in the calf.", problem="clot", site="calf", drug="heparin"),
] * 10


def found(tagger):
    return [sorted(document.entities, key=lambda e: (e.start, e.label)) for document in tagger.predict(NOTES[:2])]


@pytest.mark.parametrize(
    ("groups", "members"),
    [
        ((), [("drug",), ("problem",), ("site",)]),
        ([["site", "drug"]], [("drug", "site"), ("problem",)]),
        ([["site", "drug", "problem"]], [("drug", "problem", "site")]),
    ],
)
def test_output_is_that_of_the_separate_models(groups, members):
    template = HmmTagger()
    tagger = ByType(template, groups).fit(NOTES)
    assert [member.labels for member in tagger.members] == members
    assert template.labels == ()
    separate = [found(HmmTagger().fit(NOTES, types=types)) for types in members]
    for together, *parts in zip(found(tagger), *separate, strict=True):
        assert set(together) == {entity for part in parts for entity in part}


def test_nested_types_are_kept_unless_flat():
    assert [entity.text for entity in found(ByType(HmmTagger()).fit(NOTES))[0]] == ["left knee pain", "knee", "aspirin"]
    flat = found(ByType(HmmTagger(), flat=True).fit(NOTES))[0]
    assert len(flat) == 2
    assert flat[0].end <= flat[1].start


@pytest.mark.parametrize("flat", [False, True])
def test_saved_as_one_file(tmp_path, flat):
    tagger = ByType(HmmTagger(order=5), [["drug", "site"]], flat=flat).fit(NOTES)
    tagger.save(tmp_path / "model")
    loaded = Tagger.load(tmp_path / "model")
    assert found(loaded) == found(tagger) == found(loaded.fit(NOTES))
    assert loaded.predict("")[0].entities == ()


def test_stored_groups_must_cover_the_types():
    stored = ByType(HmmTagger()).fit(NOTES).to_stored()
    with pytest.raises(InputError, match="groups do not match"):
        restore(replace(stored, settings={**stored.settings, "groups": [["drug"]]}))


@pytest.mark.parametrize(
    ("groups", "message"),
    [([["drugs"]], "'drugs', but the types are drug, problem, site"), ([["drug"], ["drug", "site"]], "more than one")],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(InputError, match=message):
        ByType(HmmTagger(), groups).fit(NOTES)


@pytest.mark.parametrize("seed", range(20))
def test_flatten_drops_a_span_only_for_a_better_one_that_stays(seed):
    rng = random.Random(seed)
    places = {(first := rng.randrange(15), first + rng.randint(1, 4), rng.randrange(3)) for _ in range(seed)}
    confidences = {place: rng.choice([0.25, 0.5, np.nan]) for place in sorted(places)}
    columns = np.array(list(confidences), np.int32).reshape(-1, 3).T
    flat = flatten(TokenSpans(*columns, np.array(list(confidences.values()), np.float32)))
    kept = set(zip(flat.firsts.tolist(), flat.stops.tolist(), flat.labels.tolist(), strict=True))

    def merit(place):
        return np.nan_to_num(confidences[place]), place[1] - place[0], -place[0], -place[2]

    assert np.all(flat.stops[:-1] <= flat.firsts[1:])
    for place in places:
        beaten = any(other[0] < place[1] and place[0] < other[1] and merit(other) > merit(place) for other in kept)
        assert (place in kept) != beaten


def test_a_member_gives_only_its_own_types():
    notes = [note("Lasix 40 mg daily", drug="Lasix", dose="40 mg", frequency="daily")]
    [predicted] = ByType(RuleTagger()).fit(notes, types=["drug", "frequency"]).predict(notes)
    assert [(entity.text, entity.label) for entity in predicted.entities] == [("Lasix", "drug"), ("daily", "frequency")]
