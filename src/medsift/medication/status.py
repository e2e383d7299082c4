"""Whether a drug is being taken, and the words that say so."""

import numpy as np

from medsift.arrays import Bytes, Ints
from medsift.document import STATUSES
from medsift.jit import as_int, helper, kernel
from medsift.medication.tags import JOINS, SIG, SILENT, TAG_COUNT, Chunks, Flag, Tag, after, among, before, tag_set
from medsift.text.cues import Part, governing_cues
from medsift.text.sections import Section

BY_HEADING = -2  # In place of a cue's number.
_ACTIVE, _STOPPED, _HELD, _HISTORICAL, _NEGATED, _HYPOTHETICAL, _ALLERGY, _OTHER_PERSON = range(len(STATUSES))

_PARTS = np.full(TAG_COUNT, Part.WORD, np.uint8)
_PARTS[[Tag.END, Tag.CONTRAST, Tag.SEMICOLON, Tag.THEN, Tag.CONDITION]] = Part.END
_PARTS[[Tag.DOSE, Tag.ROUTE, Tag.FREQUENCY, Tag.DURATION, Tag.FORM, Tag.FILLER, Tag.IGNORED, Tag.PRONOUN]] = Part.SILENT
_PARTS[[Tag.OF, Tag.OPEN, Tag.CLOSE, Tag.COLON, Tag.LOOSE_DURATION]] = Part.SILENT
_PARTS[[Tag.AND, Tag.OR, Tag.SLASH]] = Part.JOIN
_PARTS[[Tag.GIVE, Tag.CHANGE, Tag.TREATED_WITH]] = Part.WEAK
_PARTS[[Tag.COMMA, Tag.DRUG]] = Part.COMMA, Part.TARGET

_BY_SECTION = np.zeros(len(Section), np.int32)
_BY_SECTION[Section.ALLERGIES :] = _ALLERGY, _OTHER_PERSON, _HISTORICAL, _STOPPED, _HELD, _NEGATED

_ASIDE = SILENT | SIG
_SWAP = tag_set(Tag.TO, Tag.WITH, Tag.FOR)
_CLAUSE_START = JOINS | tag_set(Tag.END, Tag.SEMICOLON, Tag.COLON, Tag.CONTRAST)
_TO_SCHEDULE = SILENT | tag_set(Tag.DOSE, Tag.ROUTE, Tag.FORM, Tag.COMMA)


@helper
def _cued_status(chunks: Chunks, drug: int, cue: int, swaps: bool) -> int:
    tags = chunks.tags
    following = after(tags, drug, _ASIDE)
    if tags[cue] == Tag.CHANGE and tags[following] == Tag.TO:  # "changed Lasix to Bumex"
        return _STOPPED if _is_another_drug(chunks, drug, after(tags, following, _ASIDE)) else _ACTIVE
    status = chunks.entries[cue] >> 4 if tags[cue] == Tag.CUE else _ACTIVE
    if status == _STOPPED and cue < drug:
        link = before(tags, drug, _ASIDE)
        if (
            among(tags[link], _SWAP)
            and link > cue + 1
            and not chunks.flags[before(tags, link, _ASIDE)] & Flag.CLASS * (tags[link] == Tag.WITH)
        ):
            return _ACTIVE  # "switched from Lasix to Bumex"
    elif status == _STOPPED and swaps and not _is_another_drug(chunks, drug, after(tags, cue, _ASIDE)):
        return _ACTIVE  # "Lasix was changed to 20 mg"
    return status


@helper
def _is_another_drug(chunks: Chunks, drug: int, other: int) -> bool:
    return bool(chunks.tags[other] == Tag.DRUG and not chunks.flags[drug] & Flag.CLASS)


@kernel
def _decide(chunks: Chunks, sections: Bytes, by_section: Ints, cues: Ints, statuses: Ints) -> None:
    tags = chunks.tags
    condition = -1
    for place in range(len(tags)):
        if tags[place] == Tag.END or tags[place] == Tag.SEMICOLON:
            condition = -1
        elif tags[place] == Tag.CONDITION and among(tags[before(tags, place, SILENT)], _CLAUSE_START):
            condition = place
        if tags[place] != Tag.DRUG:
            continue
        cue, status = as_int(cues[place]), _ACTIVE
        if cue >= 0:
            status = _cued_status(chunks, as_int(place), cue, chunks.flags[cue] & Flag.SWAP != 0)
        scheduled = tags[after(tags, place, _TO_SCHEDULE)] == Tag.FREQUENCY
        implied = by_section[sections[chunks.sentences[place]]]
        if implied == _ALLERGY and (scheduled or (cue >= 0 and cue < place and status != _ALLERGY)):
            implied = _ACTIVE
        if implied != _ACTIVE and (status == _ACTIVE or implied == _ALLERGY or implied == _OTHER_PERSON):
            status, cue = implied, BY_HEADING
        elif status == _ACTIVE and 0 <= condition < cue - 2 and tags[cue] == Tag.GIVE:
            status, cue = _HYPOTHETICAL, condition
        elif (
            status == _ACTIVE
            and not scheduled
            and tags[after(tags, place, SILENT | 1 << Tag.FORM.value)] == Tag.CONDITION
        ):
            status, cue = _HYPOTHETICAL, after(tags, place, SILENT | 1 << Tag.FORM.value)
        statuses[place], cues[place] = status, cue if status != _ACTIVE else -1


def find_statuses(chunks: Chunks, sections: Bytes) -> tuple[Ints, Ints]:
    """For each chunk that is a drug: its place in STATUSES, and the chunk that set it (or -1, or BY_HEADING)."""
    parts = np.where(chunks.tags == Tag.CUE.value, chunks.entries & 15, _PARTS.take(chunks.tags)).astype(np.uint8)
    cues = governing_cues(parts, reach_before=3, reach_in_list=2, reach_after=2)
    statuses = np.zeros(len(parts), np.int32)
    _decide(chunks, sections, _BY_SECTION, cues, statuses)
    return statuses, cues
