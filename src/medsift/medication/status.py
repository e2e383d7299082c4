"""Whether a drug is being taken, and the words that say so."""

import numpy as np

from medsift.arrays import Bytes, Ints
from medsift.document import STATUSES
from medsift.jit import as_int, helper, kernel
from medsift.medication.tags import JOINS, SIG, SILENT, TAG_COUNT, Chunks, Flag, Tag, after, among, before, tag_set
from medsift.text.cues import Part, governing_cues
from medsift.text.sections import Section
from medsift.text.words import Gap

BY_HEADING = -2  # In place of a cue's number.
_ACTIVE, _STOPPED, _HELD, _HISTORICAL, _NEGATED, _HYPOTHETICAL, _ALLERGY, _OTHER_PERSON = range(len(STATUSES))

_PARTS = np.full(TAG_COUNT, Part.WORD, np.uint8)
_PARTS[[Tag.END, Tag.CONTRAST, Tag.SEMICOLON, Tag.THEN, Tag.CONDITION]] = Part.END
_PARTS[[Tag.DOSE, Tag.ROUTE, Tag.FREQUENCY, Tag.DURATION, Tag.FORM, Tag.FILLER, Tag.IGNORED, Tag.PRONOUN]] = Part.SILENT
_PARTS[[Tag.OF, Tag.OPEN, Tag.CLOSE, Tag.COLON, Tag.LOOSE_DURATION, Tag.WITH, Tag.PAST]] = Part.SILENT
_PARTS[[Tag.AND, Tag.OR, Tag.SLASH]] = Part.JOIN
_PARTS[[Tag.GIVE, Tag.CHANGE, Tag.TREATED_WITH]] = Part.WEAK
_PARTS[[Tag.COMMA, Tag.DRUG]] = Part.COMMA, Part.TARGET

_BY_SECTION = np.zeros(len(Section), np.int32)
_BY_SECTION[Section.ALLERGIES :] = _ALLERGY, _OTHER_PERSON, _HISTORICAL, _STOPPED, _HELD, _NEGATED

_ASIDE = SILENT | SIG
_SWAP = tag_set(Tag.TO, Tag.WITH, Tag.FOR)
_CLAUSE_START = JOINS | tag_set(Tag.END, Tag.SEMICOLON, Tag.COLON, Tag.CONTRAST)
_OPENS_CONSEQUENCE = tag_set(Tag.COMMA, Tag.THEN, Tag.GIVE)
_IN_LIST = SILENT | JOINS
_NAMES = _IN_LIST | SIG | tag_set(Tag.DRUG)
_LEAD_IN = SILENT | tag_set(Tag.COMMA, Tag.CONTRAST)
_END_OR_DRUG = tag_set(Tag.END, Tag.DRUG, Tag.SEMICOLON)
_ENDS_CLAUSE = tag_set(Tag.END, Tag.SEMICOLON, Tag.CONTRAST, Tag.GIVE, Tag.FINDING)
_ENDS_SENTENCE = tag_set(Tag.END)
_WHOLE_NOTE = 3000
_FAR = 40  # Chunks.
_TO_SCHEDULE = SILENT | tag_set(Tag.DOSE, Tag.ROUTE, Tag.FORM, Tag.COMMA)


@helper
def _cued_status(chunks: Chunks, drug: int, cue: int) -> int:
    tags = chunks.tags
    following = after(tags, drug, _ASIDE)
    if tags[cue] == Tag.CHANGE and tags[following] == Tag.TO:  # "changed Lasix to Bumex"
        return _STOPPED if _is_another_drug(chunks, drug, after(tags, following, _ASIDE)) else _ACTIVE
    status = chunks.entries[cue] >> 4 if tags[cue] == Tag.CUE else _ACTIVE
    if cue > drug and chunks.flags[before(tags, drug, _NAMES)] & Flag.EXCEPTION:
        return _ACTIVE  # "All except metoprolol were stopped."
    if status == _NEGATED and cue > drug + 2 and chunks.gaps[cue] == Gap.NONE:
        return _ACTIVE  # "Aspirin: no" answers for the drug, and "Refills: no" does not.
    if (status == _STOPPED or status == _HELD) and _is_only_considered(chunks, cue):
        return _ACTIVE
    if status == _HYPOTHETICAL and cue < drug and tags[before(tags, drug, _ASIDE)] == Tag.CHANGE:
        return _ACTIVE  # "consider increasing Lasix"
    if status == _STOPPED and cue < drug:
        link = before(tags, drug, _ASIDE)
        if (
            among(tags[link], _SWAP)
            and link > cue + 1
            and not chunks.flags[before(tags, link, _ASIDE)] & Flag.CLASS * (tags[link] == Tag.WITH)
        ):
            return _ACTIVE  # "switched from Lasix to Bumex"
    elif (
        status == _STOPPED
        and chunks.flags[cue] & Flag.SWAP
        and not _is_another_drug(chunks, drug, after(tags, cue, _ASIDE))
    ):
        return _ACTIVE  # "Lasix was changed to 20 mg"
    return status


@helper
def _is_only_considered(chunks: Chunks, cue: int) -> bool:
    leader = before(chunks.tags, cue, SILENT)
    return bool(chunks.tags[leader] == Tag.CUE and chunks.entries[leader] >> 4 == _HYPOTHETICAL)


@helper
def _is_another_drug(chunks: Chunks, drug: int, other: int) -> bool:
    return bool(chunks.tags[other] == Tag.DRUG and not chunks.flags[drug] & Flag.CLASS)


@helper
def _scan(chunks: Chunks, drug: int, step: int, wanted: int, stops: int) -> int:
    """The nearest chunk in one direction that has the wanted tag, before any of `stops`; or -1."""
    place = drug + step
    while abs(place - drug) < _FAR and not among(chunks.tags[place], stops):
        if chunks.tags[place] == wanted:
            return place
        place += step
    return -1


@helper
def _later_cue(chunks: Chunks, drug: int) -> int:
    """A cue such as "which he stopped", that speaks of the last drug named or of the list that ends in it."""
    last = drug
    while last < drug + _FAR and chunks.tags[after(chunks.tags, last, _IN_LIST)] == Tag.DRUG:
        last = after(chunks.tags, last, _IN_LIST)
    cue = _scan(chunks, last, 1, Tag.OUTCOME.value, _END_OR_DRUG)
    end = _scan(chunks, last, 1, Tag.END.value, 1 << Tag.DRUG.value)
    if (
        cue < 0
        and 0 <= end < len(chunks.tags) - 1
        and chunks.gaps[end + 1] < Gap.LINE
        and chunks.firsts[end + 1] == chunks.firsts[end]
    ):
        opening = after(chunks.tags, end, _LEAD_IN)  # "... Lovenox. This was stopped."
        cue = opening if chunks.tags[opening] == Tag.OUTCOME and chunks.entries[opening] >> 4 != _HISTORICAL else -1
    return cue if last == drug or not chunks.flags[drug] & Flag.IN_LIST else -1


@helper
def _is_this_encounter(chunks: Chunks, drug: int) -> bool:
    """Whether this sentence or the one before speaks of the emergency room, or of today."""
    place = drug
    while chunks.tags[place] != Tag.END and place < drug + _FAR:
        place += 1
    while place > max(drug - _FAR, 0) and chunks.sentences[drug] - chunks.sentences[place] <= 1:
        if chunks.flags[place] & Flag.ENCOUNTER:
            return True
        if chunks.gaps[place] == Gap.PARAGRAPH or (
            chunks.tags[place - 1] == Tag.END and chunks.firsts[place - 1] != chunks.firsts[place]
        ):
            break
        place -= 1
    return False


@helper
def _is_current_later(chunks: Chunks, drug: int, sections: Bytes) -> bool:
    """Whether the note names the drug again once the story is told: in a list, the hospital course or the plan."""
    document, is_named = -1, False
    for place in range(drug + 1, min(drug + _WHOLE_NOTE, len(chunks.tags))):
        if chunks.tags[place] == Tag.DRUG and chunks.entries[place] == chunks.entries[drug]:
            is_named |= sections[chunks.sentences[place]] > Section.PAST_HISTORY
        elif chunks.tags[place] == Tag.END:
            if 0 <= document != chunks.entries[place]:
                break
            if is_named:
                return True
            document = chunks.entries[place]
    return False


@helper
def _past_cue(chunks: Chunks, drug: int, governor: int, sections: Bytes) -> int:
    """What shows that a drug was taken only before this encounter, or -1."""
    tags = chunks.tags
    opening = _scan(chunks, drug, -1, Tag.PAST.value, _ENDS_SENTENCE)
    if opening >= 0 and tags[opening - 1] == Tag.END and tags[opening + 1] == Tag.COMMA and drug < opening + 8:
        return opening
    if governor < 0:
        return after(tags, drug, _ASIDE) if tags[after(tags, drug, _ASIDE)] == Tag.PAST else -1
    if not (chunks.flags[governor] & Flag.PAST_TENSE or tags[governor] == Tag.TREATED_WITH):
        return -1
    cue = max(
        _scan(chunks, drug, 1, Tag.PAST.value, _ENDS_CLAUSE), _scan(chunks, governor, -1, Tag.PAST.value, _ENDS_CLAUSE)
    )
    section = sections[chunks.sentences[drug]]
    is_story = section == Section.HISTORY or section == Section.PAST_HISTORY
    if cue < 0 and is_story and chunks.flags[governor] & Flag.PAST_TENSE and not _is_this_encounter(chunks, drug):
        return -1 if _is_current_later(chunks, drug, sections) else governor
    return cue


@helper
def _is_no_allergy(chunks: Chunks, drug: int, cue: int) -> bool:
    """Whether a cue clears a drug that stands under the allergies: "has tolerated", "is not allergic to", "takes"."""
    if chunks.tags[cue] == Tag.CUE:
        return bool(chunks.entries[cue] >> 4 == _ACTIVE or chunks.flags[cue] & Flag.EXCEPTION)
    reaction = max(
        _scan(chunks, drug, 1, Tag.PROBLEM.value, _ENDS_SENTENCE),
        _scan(chunks, drug, -1, Tag.PROBLEM.value, _ENDS_SENTENCE),
    )
    return reaction < 0 and not chunks.flags[cue] & Flag.PAST_TENSE


@kernel
def _decide(chunks: Chunks, sections: Bytes, by_section: Ints, cues: Ints, statuses: Ints) -> None:
    tags = chunks.tags
    condition, consequence = -1, -1
    for place in range(len(tags)):
        tag = tags[place]
        if tag == Tag.END or tag == Tag.SEMICOLON:
            condition, consequence = -1, -1
        elif tag == Tag.CONDITION and among(tags[before(tags, place, SILENT)], _CLAUSE_START):
            condition, consequence = place, -1
        elif 0 <= condition < place - 2 and among(tag, _OPENS_CONSEQUENCE):
            consequence = place
        if tag != Tag.DRUG:
            continue
        drug, section = as_int(place), as_int(sections[chunks.sentences[place]])
        governor = cue = as_int(cues[place])
        status = _cued_status(chunks, drug, cue) if cue >= 0 else _ACTIVE
        scheduled = tags[after(tags, drug, _TO_SCHEDULE)] == Tag.FREQUENCY
        implied = by_section[section]
        if implied == _ALLERGY and (scheduled or (0 <= cue < place and _is_no_allergy(chunks, drug, cue))):
            implied = _ACTIVE
        if implied != _ACTIVE and (status == _ACTIVE or implied == _ALLERGY or implied == _OTHER_PERSON):
            status, cue = implied, BY_HEADING
        elif status == _ACTIVE:
            later, past = _later_cue(chunks, drug), _past_cue(chunks, drug, governor, sections)
            # That a drug did not help makes it a past one only in the story that came before this encounter.
            is_over = section <= Section.PAST_HISTORY and not (
                governor >= 0 and tags[governor] == Tag.GIVE and not chunks.flags[governor] & Flag.PAST_TENSE
            )
            if later >= 0 and (chunks.entries[later] >> 4 != _HISTORICAL or is_over):
                status, cue = chunks.entries[later] >> 4, later
            elif past >= 0:
                status, cue = _HISTORICAL, past
            elif consequence >= 0:
                status, cue = _HYPOTHETICAL, condition
        statuses[place], cues[place] = status, cue if status != _ACTIVE else -1


def find_statuses(chunks: Chunks, sections: Bytes) -> tuple[Ints, Ints]:
    """For each chunk that is a drug: its place in STATUSES, and the chunk that set it (or -1, or BY_HEADING)."""
    parts = np.where(chunks.tags == Tag.CUE.value, chunks.entries & 15, _PARTS.take(chunks.tags)).astype(np.uint8)
    cues = governing_cues(parts, reach_before=3, reach_in_list=2, reach_after=2)
    statuses = np.zeros(len(parts), np.int32)
    _decide(chunks, sections, _BY_SECTION, cues, statuses)
    return statuses, cues
