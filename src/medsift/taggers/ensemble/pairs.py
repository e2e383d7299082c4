"""Problems paired with the drugs near them, and what can be seen of each pair. Model files rely on these views."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from medsift.arrays import Bytes, Longs
from medsift.jit import as_int, helper, kernel
from medsift.medication.tags import JOINS, SIG, SILENT, WORDS, Chunks, Flag, Tag, after, among, before, tag_set
from medsift.text.words import Gap

_SENTENCES_AFTER = 3  # How far a drug may come after its problem. It may come one sentence before it.
_NEAREST = 8  # Drugs on either side of a problem, which keeps the pairs linear in a long list.
_FAR = 120  # Chunks.
_QUIET = SILENT | SIG
_PROBLEM_LIST = SILENT | JOINS | tag_set(Tag.PROBLEM)
_DRUG_LIST = _QUIET | JOINS | tag_set(Tag.DRUG, Tag.OF)
BAG = 10  # Words kept from between the two.


class View(IntEnum):
    NOTHING = 0
    PLACE = auto()  # 0 if the drug is in the sentence before, 1 or 2 if before or after in the same, then 3 to 5.
    SIDE = auto()  # PLACE, with the later sentences as one.
    DISTANCE = auto()
    DRUGS_BETWEEN = auto()
    PROBLEMS_BETWEEN = auto()
    BREAK = auto()  # The strongest one between them: a line, a paragraph, a list item, a section.
    PATH = auto()  # The tags between them, if few.
    PATH_START = auto()
    PATH_END = auto()
    PROBLEM_LEAD = auto()  # The tag, and then the word, before the list that the problem is in.
    PROBLEM_LEAD_WORD = auto()
    PROBLEM_BEFORE = auto()
    PROBLEM_BEFORE_2 = auto()
    PROBLEM_TRAIL = auto()
    PROBLEM_TRAIL_WORD = auto()
    PROBLEM_AFTER = auto()
    HEADING = auto()
    SECTION = auto()
    DRUG_LEAD = auto()
    DRUG_LEAD_WORD = auto()
    DRUG_BEFORE_2 = auto()
    DRUG_TRAIL = auto()
    DRUG_TRAIL_WORD = auto()
    DRUG_KIND = auto()
    # Filled in from what is known of the problem and the drug.
    FIT = auto()
    BETTER_FIT = auto()
    RULES = auto()
    RULES_ELSEWHERE = auto()
    SUPPORT = auto()
    HEAD_WORD = auto()
    FIRST_WORD = auto()
    STATUS = auto()
    REPEAT = auto()
    WORDS = auto()  # The first of BAG columns.


class Sides(NamedTuple):
    """Places among the chunks, in order."""

    problem_firsts: Longs
    problem_lasts: Longs
    drugs: Longs
    openings: Bytes  # For each sentence: 1 if it is a list item, 2 if it opens a section, 3 a document.


@helper
def _kind(chunks: Chunks, place: int) -> int:
    tag = chunks.tags[place]
    if tag == Tag.CUE:
        return 64 + (chunks.entries[place] >> 4)  # type: ignore[no-any-return]
    if chunks.flags[place] & Flag.AS_NEEDED:
        return 63
    return Tag.OTHER.value if among(tag, WORDS) and tag != Tag.PROBLEM else tag


@helper
def _between(chunks: Chunks, words: Longs, openings: Bytes, left: int, right: int, row: Longs) -> None:
    """Lists of problems and of drugs are one step of the path, as is a run of plain words."""
    path, steps, previous, heard = 0, 0, -1, 0
    for place in range(left + 1, right + 1):
        tag, kind = chunks.tags[place], _kind(chunks, place)
        if chunks.tags[place - 1] == Tag.END:
            opening = openings[chunks.sentences[place]]
            row[View.BREAK] = max(row[View.BREAK], 2 + opening if opening else max(chunks.gaps[place] - Gap.WIDE, 0))
        if place == right or (among(tag, _QUIET) and kind != 63):
            continue
        row[View.DRUGS_BETWEEN] += tag == Tag.DRUG
        row[View.PROBLEMS_BETWEEN] += tag == Tag.PROBLEM
        heard += 1
        listed = among(tag, JOINS) and (steps == 0 or previous == Tag.DRUG or previous == Tag.PROBLEM)
        if kind != previous and not listed:
            path, steps, previous = (path << 7 | kind + 1) & (1 << 35) - 1, steps + 1, kind
            row[View.PATH_START] = path if steps <= 2 else row[View.PATH_START]
        if heard <= BAG and tag != Tag.DRUG and tag != Tag.PROBLEM:
            row[View.WORDS + heard - 1] = words[place]
    row[View.PATH], row[View.PATH_END] = path if steps <= 4 else -1, path & (1 << 14) - 1
    row[View.DRUGS_BETWEEN], row[View.PROBLEMS_BETWEEN] = (
        min(row[View.DRUGS_BETWEEN], 3),
        min(row[View.PROBLEMS_BETWEEN], 3),
    )
    while heard:
        row[View.DISTANCE] += 1
        heard = heard * 3 // 5


@helper
def _around(chunks: Chunks, words: Longs, openings: Bytes, first: int, last: int, drug: int, row: Longs) -> None:
    tags = chunks.tags
    lead, trail = before(tags, first, _PROBLEM_LIST), after(tags, last, _PROBLEM_LIST)
    row[View.PROBLEM_LEAD], row[View.PROBLEM_LEAD_WORD] = _kind(chunks, lead), words[lead]
    row[View.PROBLEM_TRAIL], row[View.PROBLEM_TRAIL_WORD] = _kind(chunks, trail), words[trail]
    row[View.PROBLEM_BEFORE], row[View.PROBLEM_AFTER] = words[first - 1], words[last + 1]
    row[View.PROBLEM_BEFORE_2] = words[before(tags, lead, SILENT)] if tags[lead] != Tag.END else 0
    if tags[before(tags, first, SILENT)] == Tag.END:
        stands_alone = tags[trail] == Tag.END or tags[trail] == Tag.COLON
        row[View.HEADING] = 1 + stands_alone + 2 * (openings[chunks.sentences[first]] == 1)
    lead, trail = before(tags, drug, _DRUG_LIST), after(tags, drug, _DRUG_LIST)
    row[View.DRUG_LEAD], row[View.DRUG_LEAD_WORD] = _kind(chunks, lead), words[lead]
    row[View.DRUG_TRAIL], row[View.DRUG_TRAIL_WORD] = _kind(chunks, trail), words[trail]
    row[View.DRUG_BEFORE_2] = words[before(tags, lead, SILENT)] if tags[lead] != Tag.END else 0
    row[View.DRUG_KIND] = (chunks.flags[drug] & Flag.CLASS != 0) + 2 * (chunks.flags[drug] & Flag.IN_LIST != 0)


@kernel
def _look(chunks: Chunks, words: Longs, sides: Sides, problems: Longs, drugs: Longs, views: Longs) -> None:
    for pair in range(len(problems)):
        first, last = sides.problem_firsts[problems[pair]], sides.problem_lasts[problems[pair]]
        drug, row = sides.drugs[drugs[pair]], views[pair]
        row[View.PLACE] = chunks.sentences[drug] - chunks.sentences[first] + 1 + as_int(drug > last)
        row[View.SIDE] = min(row[View.PLACE], 3)
        _between(chunks, words, sides.openings, min(last, drug), max(first, drug), row)
        _around(chunks, words, sides.openings, first, last, drug, row)


def pair_up(chunks: Chunks, words: Longs, sides: Sides) -> tuple[Longs, Longs, Longs]:
    """Each pair's problem and drug, as places in `sides`, and a row of views. `words` has a key for each chunk."""
    sentences, drug_sentences = chunks.sentences[sides.problem_firsts], chunks.sentences[sides.drugs]
    documents = np.append((sides.openings == 3).nonzero()[0], len(sides.openings))
    following = documents.searchsorted(sentences, "right")
    middles = sides.drugs.searchsorted(sides.problem_firsts)
    lows = np.maximum(
        drug_sentences.searchsorted(np.maximum(sentences - 1, documents[following - 1])), middles - _NEAREST
    )
    highs = drug_sentences.searchsorted(np.minimum(sentences + _SENTENCES_AFTER + 1, documents[following]))
    counts = np.minimum(highs, middles + _NEAREST) - lows
    problems = np.arange(len(counts)).repeat(counts)
    drugs = np.arange(len(problems)) - (counts.cumsum() - counts - lows).repeat(counts)
    firsts, places = sides.problem_firsts[problems], sides.drugs[drugs]
    kept = ((places < firsts) | (places > sides.problem_lasts[problems])) & (abs(places - firsts) < _FAR)
    problems, drugs = problems[kept], drugs[kept]
    views = np.zeros((len(problems), View.WORDS + BAG), np.int64)
    _look(chunks, words, sides, problems, drugs, views)
    return problems, drugs, views
