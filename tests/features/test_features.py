import random
import re
from collections import Counter

import numpy as np
import pytest

from medsift.document import Document, Tokens
from medsift.errors import InputError
from medsift.features import PRESETS, FeatureIndex, FeatureOptions, FeatureSet, LabelScheme
from medsift.features.abbreviations import short_forms
from medsift.features.clusters import learn_clusters
from medsift.features.groups import chosen_groups
from medsift.features.lookup import TermTable, word_keys
from medsift.taggers.feature_sources import features_for, restore_features
from medsift.text.batch import tokenize
from medsift.text.spans import TokenSpans


def split_at_spaces(text, **columns):
    starts, ends = np.array([match.span() for match in re.finditer(r"\S+", text)], np.int32).T
    return tokenize([Document("d", text, tokens=Tokens(starts, ends, np.array([0, len(starts)], np.int32), columns))])


def word_features(groups, words):
    batch = split_at_spaces(" ".join(words))
    starts, keys, _ = FeatureSet.of(FeatureOptions(), groups).observe(batch)
    return [keys[starts[word] : starts[word + 1]].tolist() for word in batch.word_ids]


def test_baseline_features_are_those_of_the_usual_strings():
    def strings(word):
        shape = re.sub("[0-9]", "0", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", word)))
        affixes = [f"p{n}={word.lower()[:n]}" for n in (1, 2, 3)] + [f"x{n}={word.lower()[-n:]}" for n in (1, 2, 3)]
        return [f"w={word.lower()}", *affixes, "s=" + re.sub(r"(.)\1+", r"\1", shape)]

    draw = random.Random(0)
    words = ["".join(draw.choices("abAB12-./", k=draw.randint(1, 7))) for _ in range(2000)]
    pairs = {
        pair
        for word, keys in zip(words, word_features(PRESETS["baseline"], words), strict=True)
        for pair in zip(strings(word), keys, strict=True)
    }
    assert len(pairs) == len({name for name, _ in pairs}) == len({key for _, key in pairs})


def test_there_are_21_orthographic_classes():
    examples = "15 M alpha I2 RalGDS p52 Interleukin kappaB kinase - / [ ] : ; % ( ) , . *"
    others = "3.5 B Gamma CD28 DNA c3b The mTor the – / [ ] : ; % ( ) , . +"
    keys = word_features(["orthography"], f"{examples} {others}".split())
    assert len({key for (key,) in keys}) == 21
    assert keys[:21] == keys[21:]


def test_keys_never_change_as_saved_models_hold_them():
    batch = split_at_spaces("Anti-CD28 antibodies")
    starts, words, tokens = FeatureSet.of(FeatureOptions(), ["spelling", "ngrams", "pairs"]).observe(batch)
    digest = np.bitwise_xor.reduce(np.concatenate([words, tokens.ravel(), word_keys(batch)]))
    assert (starts.tolist(), int(digest)) == ([0, 18, 35, 45, 57], 7818005258248852410)


def test_a_word_lists_each_ngram_once():
    assert len(word_features(["ngrams"], ["aaaaaaaaaaaa"])[0]) == 1


@pytest.mark.parametrize(
    ("choice", "groups"),
    [
        ("paper", {"words", "history", "affixes", "pos", "orthography", "semantic"}),
        ("Words, POS", {"words", "pos"}),
        ("baseline,-affixes,pos", {"words", "history", "shapes", "pos"}),
        ("-pairs", set(PRESETS["default"]) - {"pairs"}),
    ],
)
def test_choosing_groups(choice, groups):
    assert set(chosen_groups(choice)) == groups


@pytest.mark.parametrize("options", [{"groups": "word"}, {"groups": ""}, {"groups": "history"}, {"window": 5}])
def test_bad_choices_are_refused(options):
    with pytest.raises(InputError):
        FeatureOptions(**options)


def test_only_medication_corpora_get_semantic_tags_by_default():
    batch = split_at_spaces("aspirin daily")
    assert "semantic" not in features_for("default", batch, ["Chemical"]).to_stored().parts
    assert "semantic" in features_for("default", batch, ["drug", "frequency"]).to_stored().parts


def test_the_corpus_column_comes_before_the_bundled_pos_tagger():
    text = "The cells grew"
    features = restore_features(features_for("pos", split_at_spaces(text), ["X"]).to_stored())
    tagged = features.observe(split_at_spaces(text)).token_features
    given = features.observe(split_at_spaces(text, pos=["DT", "NNS", "XX"])).token_features
    assert (tagged == given).ravel().tolist() == [True, True, False]
    with pytest.raises(InputError, match="POS tags"):
        features.observe(split_at_spaces(text, pos=["DT"]))


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("IL-2 receptor", [1, 1]),
        ("il - 2 Receptors bind", [1, 1, 1, 1, 0]),
        ("IL 2 and IL", [3, 3, 0, 0]),
        ("Crohn ' s disease", [2, 2, 2, 2]),
        ("ANAEMIA ( anemias )", [2, 0, 2, 0]),
    ],
)
def test_terms_match_however_they_are_cut_or_spelt(text, classes):
    terms = {"IL-2 receptor": 1, "IL-2": 1, "IL2": 2, "Crohn's disease": 2, "anemia": 2, "--": 1, "": 1}
    batch = split_at_spaces(text)
    marks = np.empty(len(batch), np.uint64)
    TermTable.from_stored(TermTable.of(list(terms), np.array(list(terms.values()))).to_stored()).mark(batch, marks)
    assert (marks // 4).tolist() == classes


def test_an_empty_lexicon_matches_nothing():
    features = FeatureSet.of(FeatureOptions(lexicons={"none": []}), ["words"])
    assert len(np.unique(features.observe(split_at_spaces("a b c")).token_features, axis=0)) == 1


def mentions(*documents):
    batch = tokenize(documents)
    return [
        (batch.text[batch.starts[first] : batch.ends[stop - 1]], batch.text[batch.starts[head] : batch.ends[head]])
        for first, stop, head in short_forms(batch)
    ]


def test_short_forms():
    text = "AF in brief. Atrial fibrillation (AF) and interleukin two (IL-2; n = 3), not IL-4 (PO) or doses (ds). IL-2."
    assert mentions(Document("d", text)) == [("AF", "fibrillation")] * 2 + [("IL-2", "two")] * 2


def test_a_definition_reaches_the_next_run_of_sentences_but_not_the_next_document():
    texts = ["Atrial fibrillation (AF).", "AF recurred."]
    assert len(mentions(*(Document("d", text) for text in texts))) == 1
    assert len(mentions(*(Document("d", text, meta={"sentence_run": True}) for text in texts))) == 2


def test_clusters_join_words_that_keep_the_same_company():
    draw = random.Random(0)
    drugs, places = ([f"{stem}{letter}x" for letter in "bcdfghjk"] for stem in ("zor", "qua"))
    text = " ".join(f"She takes {draw.choice(drugs)} daily. He lives in {draw.choice(places)} now." for _ in range(300))
    table = learn_clusters([Document("d", text)])
    of_drugs, of_places, unknown = (
        set(table.values_of(word_keys(split_at_spaces(" ".join(words))))[:, 0]) for words in (drugs, places, ["other"])
    )
    assert not of_drugs & of_places and 0 not in of_drugs | of_places and unknown == {0}
    with pytest.raises(InputError, match="too short"):
        learn_clusters([Document("d", "Too little.")])


@pytest.mark.parametrize("min_count", [1, 3])
def test_the_index_keeps_features_that_are_common_enough(min_count):
    draw = random.Random(0)
    batch = split_at_spaces(" ".join(f"w{draw.randrange(40)}" for _ in range(3000)))
    observed = FeatureSet.of(FeatureOptions(), ["words", "pairs"]).observe(batch)
    counts = Counter([*observed.word_features[batch.word_ids].tolist(), *observed.token_features.ravel().tolist()])
    index = FeatureIndex.of(observed, batch.word_ids, min_count)
    common = {key for key, count in counts.items() if count >= min_count}
    assert set(index.keys.tolist()) == common | set(observed.word_features[-2:].tolist())
    joined = index.joined(FeatureIndex.of(observed, batch.word_ids))
    assert joined.keys[: len(index)].tolist() == index.keys.tolist() and len(joined) == len(counts) + 2


@pytest.mark.parametrize("name", ["bio", "bioes"])
def test_spans_survive_encoding_and_use_only_allowed_moves(name):
    draw, scheme = np.random.default_rng(0), LabelScheme(3, name)
    for _ in range(100):
        edges = np.unique(draw.integers(0, 13, 8)).astype(np.int32)
        kept = draw.random(len(edges) - 1) < 0.7
        spans = edges[:-1][kept], edges[1:][kept], draw.integers(3, size=kept.sum(), dtype=np.int32)
        states = scheme.encode(TokenSpans(*spans, np.ones(kept.sum(), np.float32)), 12)
        assert (
            scheme.can_start[states[0]] and scheme.allowed[states[:-1], states[1:]].all() and scheme.can_end[states[-1]]
        )
        np.testing.assert_array_equal(scheme.decode(states, np.array([0, 12], np.int32)), spans)


def test_an_inside_state_with_nothing_to_continue_starts_a_span():
    spans = LabelScheme(2).decode(np.array([0, 2, 2, 4, 4, 4], np.int32), np.array([0, 5, 6], np.int32))
    assert np.array(spans).T.tolist() == [[1, 3, 0], [3, 5, 1], [5, 6, 1]]
