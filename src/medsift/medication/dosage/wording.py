"""The words of each step: its spans, and whatever beside them changes their meaning. No offsets, so it can be cached."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from medsift.document.medication import Regimen
from medsift.document.span import Span
from medsift.medication.dosage.timing import read_frequency

# How a dose stands to its neighbours: "500 mg tablet", "(1000 mg)", "a total of", "in 100 mL", "up to", "by 10 mg".
Role = Literal["", "each", "restated", "total", "diluent", "upto", "unsure"]
Link = Literal["then", "with", "unsure"]


class Wording(Struct, gc=False):
    doses: list[tuple[str, Role]]
    routes: list[str]
    frequency: str
    durations: list[str]
    forms: list[str]
    doubts: list[str]  # Words that change the step in a way that is not understood.
    superseded: bool
    link: Link = "then"  # To the step before.
    divided: str = ""
    variable: str = ""


class Limit(Struct, frozen=True, gc=False):
    start: int
    end: int
    text: str
    quantity: str
    daily: bool
    own: bool  # False where it may belong to a later drug.


_PER_DAY = r"(?:(?:/|per|an?|in|in an?|in any|every|each|within|q)\s*(?:d|day|24[ -]?h(?:ou)?r?s?(?: period)?)|daily)\b"
_LIMIT = re.compile(
    r"(?i)\b(?:(?:(?:up )?to |with )?(?:a )?max(?:imum)?\b\.?|(?:do not|don't|never|not to|not) (?:exceed(?:ing)?|"
    r"(?:take |use |give )?more than)|no more than|nte\b|(?P<mdd>mdd\b)|limit(?:ed)?(?: to)?\b|(?P<upto>up to(?= \w)))"
    r"(?: total)?(?P<daily> daily)?(?: dose| dosage| amount)?(?: of| is)?[ :=]*"
    rf"(?P<quantity>(?:[^,.;()\n]|[,.]\d){{0,60}}?)\s*(?:(?P<period>{_PER_DAY})|(?=[;()\n]|[,.](?!\d)|\Z))"
)
_SIDE = r"(?:(?:in|into|to|per) (?:the )?)?(?:each|both|left|right|affected|per) (?:eye|ear|nostril|nare|nari)s?\b"
_AFTER = re.compile(
    r"(?i)[ ,(]*(?:(?P<each>each\b(?! [a-z])|apiece)|(?P<total>total\b(?! (?:of|daily|dose))|in total)"
    rf"|(?P<site>{_SIDE}|o\.?[su]\b\.?)"
    r"|(?P<divided>(?:given )?(?:in (?:\w+(?:(?:-| to | or )\w+)? )?(?:equally )?)?(?:divided|split)"
    r"(?: (?:in|into) \w+(?:(?:-| to | or )\w+)?(?= dose))?(?: doses?)?|in (?:[2-4]|two|three|four) doses)"
    r"|(?P<variable>(?:(?:or |per |on |with |plus |and |by |according to )(?:an? )?)?(?:sliding.scale|taper\w*|titrat\w+"
    r"|dose ?pa[ck]k?|as (?:directed|instructed)|per protocol))"
    r"|(?P<form>(?:patch|inhaler|spray)\b)"
    r"|(?P<unit>/ ?[a-z]|per (?:kg|kilo|m2|h|min|sq|meter|lb|pound|\d))"
    r"|(?P<timing>except (?:on |for )?(?=\w+days?\b|week)|every (?=other|\d)|times (?:a|per) |per (?:week|month)"
    r"|(?:(?:only )?on )?(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days\b|\S+ days (?:a|per|each|out)\b)"
    r"|(?:on|after|before|with) (?:non-?)?(?:hemo)?dialysis|on (?:\w+ )?days\b)"
    r"|(?P<doubt>alternat|(?:with|and|plus) (?:an? )?(?:extra|additional) (?=\d|dose|tab|pill|one|half)|(?:may|can) repeat"
    r"|\w+ (?:week|day)s? (?:on|off)\b(?! \w)|on,? (?:and |then )?\w+ (?:week|day)s? off|(?:of|in) (?:each|every|a \d)"
    r"|(?:and|plus|or) (?:\d[\d.]*|one|two|half)(?: ?mg| units| tab\w*)? (?:at|in the|q\.?[hp])))"
)
_CLAUSE_END = re.compile(r"[^,.;\n]{0,40}")
_OPEN_CUES = ("unit", "timing", "doubt")  # Only their first words are known.
_BEFORE = re.compile(
    r"(?i)(?:(?P<total>(?:\b(?:for |to )?(?:a )?total(?:l?ing| daily)?(?: dose| dosage)?(?: of| is|:)?|=))"
    r"|(?P<upto>\bup to)|(?P<diluent>\bin)"
    r"|(?P<unsure>\b(?:(?<!followed )by|than|least|every|per|increments of)|[\d/]))\s*\Z"
)
_LAST_WORDS = frozenset(
    ("by", "than", "least", "every", "per", "of", "to", "in", "is", "dose", "total", "total:", "totaling", "=")
)
_RAISED = re.compile(
    r"(?i)(?:increas|titrat|rais|taper|bump|went|go|gone|work|mov|push|brought|bring|back|dose|was|now)"
)
_THEN = re.compile(r"(?i)then|follow|after|increas|decreas|reduc|chang|switch|taper|titrat|\bto\b|\bnow\b|>|→")
_WITH = re.compile(r"(?i)[\s,;.]*(?:and|plus|with|&|\+)?\s*(?:also |take |give |inject |an additional )*")
_OR = re.compile(r"(?i)\bor\b|alternat")
_SCALE = re.compile(r"(?i)(?:sliding.scale|taper\w*(?: dose| course)?(?: of)?) \Z")


def find_limit(text: str, regimens: Sequence[Regimen], spans: Sequence[Span], bare: bool) -> Limit | None:
    """The first "no more than ..." among or soon after the spans, which are in order."""
    position = spans[0].start if not bare else 0
    while match := _LIMIT.search(text, position, len(text) if bare else spans[-1].end + 120):
        start, position = match.start(), match.end()
        before = [span for span in spans if span.end <= start]
        own = bool(before) and not text[before[-1].end : start].strip(" ,;.(-:")
        if match["upto"]:  # Only after a whole sig is it a limit, and "up to 3 times a day" is a frequency.
            timed = any(span.end <= start for regimen in regimens for span in regimen.frequency)
            inside = any(span.start <= start < span.end for regimen in regimens for span in regimen.frequency)
            if inside or not (timed and own):
                continue
        daily = bool(match["period"] or match["daily"] or match["mdd"])
        return Limit(start, position, match[0], match["quantity"], daily, own or bare)
    return None


def word_steps(
    regimens: Sequence[Regimen], reason: Sequence[Span], drug: Span, text: str, read: list[tuple[int, int]]
) -> tuple[list[Wording], Limit | None]:
    """Adds to `read` the stretches outside the spans that it has taken into account."""
    by_step = [
        regimen.dose + regimen.route + regimen.frequency + regimen.duration + regimen.form for regimen in regimens
    ]
    starts = {span.start for spans in by_step for span in spans}
    limit = None
    if not drug.text or any(
        len(regimens) > 1 or len(regimen.dose) > 1 or read_frequency(span.text).get("as_needed")
        for regimen in regimens
        for span in regimen.frequency
    ):
        every = sorted([span for spans in (*by_step, reason) for span in spans], key=_start)
        limit = find_limit(text, regimens, every, not drug.text) if every else None
    skipped = range(limit.start, limit.end) if limit and limit.own else range(0)
    steps: list[Wording] = []
    previous_end = 0
    for regimen, spans in zip(regimens, by_step, strict=True):
        if skipped:
            regimen = _without(regimen, skipped)
            spans = tuple(span for span in spans if span.start not in skipped)
            if not spans and (steps or len(regimens) > 1):
                continue
        step = Wording(
            [],
            [span.text for span in regimen.route],
            _joined(regimen.frequency, text),
            [span.text for span in regimen.duration],
            [span.text for span in regimen.form],
            [],
            regimen.superseded,
        )
        roles: dict[int, Role] = {}
        for span in (*spans, *reason) if steps else (drug, *spans, *reason):
            position = span.end
            while (cue := _AFTER.match(text, position)) and cue.lastgroup:
                kind = cue.lastgroup
                start, position = cue.span(kind)
                reach = range(start, start + 1 if kind in ("divided", "unit") else position)
                if start in skipped or not starts.isdisjoint(reach):
                    break
                if kind in _OPEN_CUES:
                    if span is drug or (kind == "unit" and span not in regimen.dose):
                        break
                    position += len(_CLAUSE_END.findall(text, position, position + 40)[0])
                _note_cue(step, roles, span, kind, text[start:position])
                read.append((start, position))
        for span in regimen.dose:
            step.doses.append((span.text, roles.get(span.start) or _role(span, regimen, text, read)))
        if len(regimens) > 1:
            own = [span for span in regimen.dose + regimen.frequency + regimen.duration if span.start >= previous_end]
            if steps:
                between = text[previous_end : min(map(_start, own))] if own else "or"
                step.link = _link(between)
                if steps[-1].durations and "then" in between.lower():  # A planned step is no old value.
                    steps[-1].superseded = False
            previous_end = max([span.end for span in spans if span.start >= previous_end], default=previous_end)
        steps.append(step)
    if steps and text[drug.start - 3 : drug.start] in ("le ", "LE ", "of ", "ng "):
        scale = _SCALE.search(text, max(drug.start - 24, 0), drug.start)
        steps[0].variable += scale[0] if scale else ""
    return steps, limit


def _start(span: Span) -> int:
    return span.start


def _without(regimen: Regimen, skipped: range) -> Regimen:
    fields = (regimen.dose, regimen.route, regimen.frequency, regimen.duration, regimen.form)
    dose, route, frequency, duration, form = (
        tuple(span for span in spans if span.start not in skipped) for spans in fields
    )
    return Regimen(dose, route, frequency, duration, form, regimen.superseded)


def _joined(spans: Sequence[Span], text: str) -> str:
    """Frequency spans as one, with the "and" or "or" between them, which changes what they add up to."""
    if not spans:
        return ""
    joined = spans[0].text
    for index in range(1, len(spans)):
        between = text[spans[index - 1].end : spans[index].start].strip(" ,").lower()
        joined += f" {between} " if between in ("and", "&", "or", "to", "then", "except") else " "
        joined += spans[index].text
    return joined


def _note_cue(step: Wording, roles: dict[int, Role], span: Span, kind: str, words: str) -> None:
    if kind == "each":
        roles[span.start] = "each"
    elif kind == "total":
        roles[span.start] = "total"
    elif kind == "site":
        step.routes.append(words)
    elif kind == "form":
        step.forms.append(words)
    elif kind == "divided":
        step.divided = words
    elif kind == "variable":
        step.variable += words
    elif kind == "timing":
        step.frequency = f"{step.frequency} {words}".strip()
    else:
        step.doubts.append(words.strip())
        if kind == "unit":  # The span stops short of its unit.
            roles[span.start] = "unsure"


def _role(span: Span, regimen: Regimen, text: str, read: list[tuple[int, int]]) -> Role:
    start = span.start
    before = text[start - 10 if start > 10 else 0 : start]
    if not before:
        return "each" if _precedes_form(span, regimen) else ""
    if before[-1] in ",." and before[-2:-1].isdigit() and span.text[0].isdigit():  # The "5 mg" of "2,5 mg".
        return "unsure"
    last = before.rstrip().rpartition(" ")[2].lower()
    if (last in _LAST_WORDS or before[-1] in "/=") and (cue := _BEFORE.search(text, max(start - 32, 0), start)):
        if cue["unsure"] and before[-1] != "/" and not cue[0][0].isalpha():
            return ""
        if cue["upto"] and _RAISED.search(text, max(start - 40, 0), start):
            return ""  # "Titrated up to 40 mg" is 40 mg.
        read.append(cue.span())
        return "total" if cue["total"] else "upto" if cue["upto"] else "diluent" if cue["diluent"] else "unsure"
    if _precedes_form(span, regimen):
        return "each"
    bracketed = before[-1] in "([" and span is not regimen.dose[0]
    return "restated" if bracketed and not text[span.end : span.end + 5].lower().endswith("each") else ""


def _precedes_form(span: Span, regimen: Regimen) -> bool:
    # The gap leaves room for a release word: "500 mg ER tablet".
    return bool(regimen.form) and any(
        0 <= form.start - span.end <= 20 and not any(span.end <= dose.start < form.start for dose in regimen.dose)
        for form in regimen.form
    )


def _link(between: str) -> Link:
    if _OR.search(between):
        return "unsure"
    if _THEN.search(between):
        return "then"
    return "with" if _WITH.fullmatch(between) else "unsure"
