"""Entities by a linear-chain conditional random field."""

from functools import partial
from typing import Self

import numpy as np

from medsift.arrays import Floats, Ints
from medsift.errors import InputError
from medsift.features import FeatureIndex, FeatureOptions, LabelScheme
from medsift.features.abbreviations import recurrences, short_forms
from medsift.store import Stored
from medsift.taggers.base import Progress, Tagger
from medsift.taggers.chain import adagrad, lbfgs
from medsift.taggers.chain.gradient import examples_of
from medsift.taggers.chain.lanes import padded
from medsift.taggers.chain.lattice import valid_moves
from medsift.taggers.chain.model import ChainModel, Found
from medsift.taggers.feature_sources import features_for, restore_features
from medsift.text.batch import TokenBatch
from medsift.text.spans import TokenSpans, gold_spans

TRAINERS = ("adagrad", "lbfgs")
T = dict(
    epochs=12,
    rate=0.1,
    move_rate=0.1,
    dropout=0.3,
    eps=1.0,
    negligible=0.01,
    easy=0.05,
    revisit=0.3,
    per_row=True,
    min_count=1,
    miss=0.0,
    wrong=0.0,
    share_type=0.0,
    share_place=0.0,
    share_edge=0.0,
    prune=0.0,
    yes=4.0,
    no=2.0,
    again=2.0,
    sure=0.5,
    firm=1.0,
)


class CrfTagger(Tagger):
    method = "crf"

    def __init__(
        self,
        features: str | FeatureOptions = "default",
        *,
        trainer: str = "adagrad",
        scheme: str = "bioes",
        epochs: int | None = None,
        c: float = 1.0,
        seed: int = 0,
        start: "CrfTagger | None" = None,
    ) -> None:
        if trainer not in TRAINERS:
            raise InputError(f"unknown trainer {trainer!r}; choose from {', '.join(TRAINERS)}")
        self.features, self.trainer, self.scheme, self.epochs, self.c = features, trainer, scheme, epochs, c
        self.seed, self.start = seed, start

    def learn(self, batch: TokenBatch, progress: Progress) -> None:
        start = self.start
        if start:
            self.labels = start.labels
        self.feature_set = start.feature_set if start else features_for(self.features, batch, self.labels)
        self._scheme = scheme = LabelScheme(len(self.labels), self.scheme)
        window, n = self.feature_set.window, len(scheme)
        observed = self.feature_set.observe(batch)
        index = FeatureIndex.of(observed, batch.word_ids, T["min_count"])
        if start:
            index = FeatureIndex(start._model.keys).joined(index)
        examples = examples_of(
            batch, observed, scheme.encode(gold_spans(batch, self.labels)[0], len(batch)), index, window
        )
        del observed
        moves = valid_moves(scheme.allowed, scheme.can_start, scheme.can_end)
        rows = int((2 * index.reaches + 1).sum())
        report = partial(progress, "Training the CRF")
        squares = np.full(rows, T["eps"], np.float32)
        if self.trainer == "lbfgs":
            function = partial(lbfgs.objective, examples, states=n, c=self.c, history=self.feature_set.history)
            point, self.objective = lbfgs.minimise(
                function, np.zeros((rows + n, padded(n)), np.float32), self.epochs or 100, report
            )
            weights = point[:rows]
            moves[:n] += point[rows:]
        else:
            weights = np.zeros((rows, padded(n)), np.float32)
            if start:
                old = start._model
                weights[: len(old.weights)] = old.weights * old.step
                squares[: len(old.weights)] = 2.0 ** (old.firmness / 4)
                moves = old.chain.moves.copy()
            costs, sharing = np.zeros((2, n, padded(n)), np.float32)
            costs[:, :n] = T["wrong"] * (1 - np.eye(n))
            costs[1:, 0] += T["miss"]
            same = scheme.types[:, None] == scheme.types
            opens, closes = scheme.can_start, scheme.can_end
            ent = (scheme.types[:, None] >= 0) == (scheme.types >= 0)
            sharing[:, :n] = (
                np.eye(n)
                + T["share_type"] * same
                + T["share_place"] * (scheme.places[:, None] == scheme.places)
                + T["share_edge"] * ent * (1.0 * (opens[:, None] == opens) + (closes[:, None] == closes))
            )
            sharing /= sharing[0, 0]
            schedule = adagrad.Schedule(
                self.epochs or T["epochs"],
                T["rate"],
                T["move_rate"] * self.feature_set.history * (not start),
                T["dropout"],
                T["eps"],
                T["negligible"],
                T["easy"],
                T["revisit"],
                T["per_row"],
            )
            adagrad.train(examples, weights, squares, moves, costs, sharing, schedule, self.seed, report)
        self._model = ChainModel.of(
            index, weights, moves, (4 * np.log2(np.maximum(squares, 1))).astype(np.uint8), window, T["prune"]
        )

    def tag(self, batch: TokenBatch, sentences: Ints | None = None) -> TokenSpans:
        model, scheme = self._model, self._scheme
        evidence = model.evidence(batch, self.feature_set.observe(batch, sentences))
        if sentences is None:
            sentences = np.arange(len(batch.sentences) - 1, dtype=np.int32)
        found = Found(np.zeros(len(batch), np.int32), np.empty(len(batch), np.float32))
        model.decode(evidence, batch.sentences, sentences, scheme.continues, found)
        firsts, stops, types = scheme.decode(found.states, batch.sentences)
        if "consistency" in self.feature_set.groups:
            nudges, strengths = np.full(len(batch), -1, np.int32), np.zeros(len(batch), np.float32)
            states = found.states

            def push(a, b, t, s):
                nudges[a:b] = (
                    0 if t < 0 else [4 * t + 4] if b - a == 1 else [4 * t + 1] + [4 * t + 2] * (b - a - 2) + [4 * t + 3]
                )
                strengths[a:b] = s / (b - a) ** 0.5

            sure = found.confidences[firsts] > T["sure"]
            for a, b, t, _ in recurrences(batch, np.stack([firsts, stops, types, types], 1)[sure]).tolist():
                if not states[a:b].any():
                    push(a, b, t, T["again"])
            for a, b, la, lb in short_forms(batch).tolist():
                t = scheme.types[states[lb - 1]]
                exact = scheme.can_start[states[a]] and scheme.can_end[states[b - 1]]
                if exact and t != scheme.types[states[a]]:
                    push(a, b, t, T["yes"] if t >= 0 else T["no"])
            again = np.intersect1d(
                batch.sentences.searchsorted(np.flatnonzero(nudges >= 0), "right") - 1, sentences
            ).astype(np.int32)
            model.decode(evidence, batch.sentences, again, scheme.continues, found, nudges, strengths)
            firsts, stops, types = scheme.decode(found.states, batch.sentences)
        return TokenSpans(firsts, stops, types, found.confidences[firsts])

    def to_stored(self) -> Stored:
        settings = {
            "labels": self.labels,
            "scheme": self.scheme,
            "trainer": self.trainer,
            "epochs": self.epochs,
            "c": self.c,
            "seed": self.seed,
        }
        return Stored(
            self.method, settings, parts={"features": self.feature_set.to_stored(), "chain": self._model.to_stored()}
        )

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        settings = dict(stored.settings)
        labels = tuple(map(str, settings.pop("labels")))
        features = restore_features(stored.parts["features"])
        tagger = cls(",".join(features.groups), **settings)
        tagger.labels, tagger.feature_set, tagger._scheme = labels, features, LabelScheme(len(labels), tagger.scheme)
        tagger._model = ChainModel.from_stored(stored.parts["chain"], len(tagger._scheme), features.window)
        return tagger
