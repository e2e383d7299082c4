"""The features by which a span is judged. Model files rely on each one's meaning and number."""

import zlib

import numpy as np

from medsift.arrays import Floats, Ints, Keys, Longs
from medsift.taggers.voting.ballots import Ballots, Stance, voter_bits
from medsift.taggers.voting.logistic import Rows, hashed
from medsift.text.spans import TokenSpans

_SHARED, _BY_TYPE, _BY_WORD = 0.3, 3.0, 6.0  # Penalties: the rarer a feature, the less it is believed.
_SUREST = 0.999


def evidence(ballots: Ballots, spans: TokenSpans) -> tuple[Rows, Floats, Ints]:
    """The spans' features, the penalty for each column of them, and the spans' voters."""
    batch = ballots.batch
    stance, confidence = ballots.stances(spans)
    voters = voter_bits(stance)
    types = np.array([zlib.crc32(label.encode(errors="replace")) for label in ballots.labels], np.uint64)[spans.labels]
    length = np.minimum(spans.stops - spans.firsts, 7)
    around = np.stack([spans.firsts, spans.stops - 1, spans.firsts - 1, spans.stops], axis=1)
    words = batch.words.keys[batch.word_ids.take(around, mode="clip")]
    sentence = batch.sentences.searchsorted(spans.firsts, "right")
    words[:, 2] *= spans.firsts > batch.sentences[sentence - 1]
    words[:, 3] *= spans.stops < batch.sentences[sentence]
    document = batch.document_tokens.searchsorted(spans.firsts, "right")
    phrase = hashed(document, words[:, 0], words[:, 1], length)
    share = (stance == Stance.AGREES.value).mean(axis=1)
    as_this, as_any = _elsewhere(phrase + types, share), _elsewhere(phrase, share)
    context = np.zeros(len(voters), np.int32) if ballots.context is None else ballots.context[spans.firsts]

    members = np.arange(stance.shape[1])
    opinions = hashed(members, stance)
    shared = np.column_stack([hashed(0, length * 0), hashed(1, voters), hashed(2, as_this, as_any > as_this), opinions])
    varied = np.column_stack([shared, hashed(3, length), hashed(4, context), hashed(5, context, voters)])
    sure = np.nan_to_num(np.clip(confidence, 1 - _SUREST, _SUREST), nan=0.5)
    log_odds = np.log(sure / (1 - sure)) / 2
    blocks: list[tuple[Keys, Floats | int, float]] = [
        (shared, 1, _SHARED),
        (hashed(6, opinions), log_odds, _SHARED),
        (hashed(types[:, None], varied), 1, _BY_TYPE),
        (hashed(7, types[:, None], opinions), log_odds, _BY_TYPE),
        (hashed(8, np.arange(4), types[:, None], words), 1, _BY_WORD),
    ]
    keys = np.concatenate([block for block, _, _ in blocks], axis=1)
    values = np.concatenate([np.broadcast_to(np.float32(value), block.shape) for block, value, _ in blocks], axis=1)
    penalties = np.repeat([penalty for *_, penalty in blocks], [block.shape[1] for block, _, _ in blocks])
    return Rows(keys, values), penalties.astype(np.float32), voters


def _elsewhere(phrases: Keys, shares: Floats) -> Longs:
    """From 0 to 3, how much of the members' support the same phrase has in the rest of its document."""
    groups = np.unique(phrases, return_inverse=True)[1]
    support: Longs = np.searchsorted([0.01, 0.9, 2.9], np.bincount(groups, shares)[groups] - shares)
    return support
