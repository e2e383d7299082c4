"""From the words of a mention's steps to its dosage."""

import re
from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from medsift.document.dosage import Dosage, Quantity
from medsift.medication.dosage.amounts import Amounts, Parts, settle_number, sort_doses, strength_and_dose
from medsift.medication.dosage.doses import Dose, read_dose
from medsift.medication.dosage.routes import read_form, read_route
from medsift.medication.dosage.timing import DAY, ONCE, OTHER_DAYS, WEEKDAYS, Fields, read_duration, read_frequency
from medsift.medication.dosage.totals import daily_dose, day_total
from medsift.medication.dosage.units import FORMS
from medsift.medication.dosage.wording import Limit, Wording
from medsift.medication.dosage.words import HOURS

_OD = re.compile(r"(?i)\bo\.?d\b\.?")
_DIVIDED_INTO = re.compile(r"(?i)\b(?:in|into) (?!divided|equally|split)(\w+(?:(?:-| to | or )\w+)?)")
_SWALLOWED = ("tablet", "capsule", "pill")
_INHALED = ("puff", "inhaler", "inhalation")
_NOT_EYE_FORMS = (*_SWALLOWED, "puff", "inhaler", "patch", "suppository", "sachet", "packet", "syrup", "spray")
_EYE_ROUTES = (None, "ophthalmic", "topical", "intravitreal", "subconjunctival", "intracameral", "retrobulbar")


def build_steps(
    wordings: Sequence[Wording], limit: Limit | None, reasons: tuple[str, ...], combination: bool | None
) -> tuple[Dosage, ...]:
    amounts = [sort_doses(tuple(wording.doses), combination) for wording in wordings]
    steps = [_plain_fields(wording, found) for wording, found in zip(wordings, amounts, strict=True)]
    wordings, stated_total, sure = list(wordings), (), True
    if len(steps) == 1:
        settle_number(amounts[0], steps[0].get("form"), None)
        if wordings[0].variable:
            steps[0]["variable"] = True
    else:
        if len(steps) == 2 and amounts[1] == Amounts([], variable=True) and not wordings[1].frequency:
            amounts[0].variable = True  # "5 units with meals, plus sliding scale".
            del wordings[1], amounts[1], steps[1]
        stated_total = _take_stated_total(wordings, amounts, steps)
        sure = _order(wordings, amounts, steps)
        _share(wordings, amounts, steps)
    if limit:
        sure &= _apply_limit(limit, steps)
    dosages, shares = [], []
    for wording, found, fields in zip(wordings, amounts, steps, strict=True):
        daily = _add_doses(fields, found, wording)
        if reasons and fields.get("as_needed"):
            fields["as_needed_for"] = reasons
        doubtful = not sure or fields.pop("doubtful", False) or found.unparsed or wording.doubts
        fields.pop("doubtful", None)
        if found.unparsed or wording.doubts:
            fields["unparsed"] = (*found.unparsed, *fields.get("unparsed", ()), *wording.doubts)
        dosages.append(Dosage(**fields))
        shares.append(() if doubtful else daily_dose(dosages[-1], daily))
    return _with_totals(dosages, shares, stated_total)


def _with_totals(dosages: list[Dosage], shares: list[Parts], stated: Parts) -> tuple[Dosage, ...]:
    result: list[Dosage] = []
    for _, group in groupby(zip(dosages, shares, strict=True), key=lambda pair: pair[0].sequence):
        steps, own = zip(*group, strict=True)
        total = day_total(own)
        if len(steps) > 1 and steps[0].max_daily_dose:  # Each share was held to the limit, but not their sum.
            total = ()
        if stated and total != stated:
            total = ()
        result += [replace(step, total_daily_dose=total) if total else step for step in steps]
    return tuple(step for step in result if step != Dosage())


def _plain_fields(wording: Wording, found: Amounts) -> Fields:
    """The fields that need no other step."""
    fields: Fields = {"superseded": wording.superseded}
    counted = found.amount or (found.product and found.product.per) or (found.spread and found.spread.parts[0])
    form = FORMS.get((counted.unit or "").strip("{}")) if counted and counted.unit != "{dose}" else None
    for text in wording.forms:
        form = read_form(text) or form
    if form:
        fields["form"] = form
    routes, frequency = wording.routes, wording.frequency
    unparsed: tuple[str, ...] = ()
    if routes:
        route, site = read_route(" ".join(routes))
        fields.update(route="inhalation" if route == "oral" and form in _INHALED else route, site=site)
        unparsed += () if route else tuple(routes)
    if frequency:
        if "o" in frequency.lower() and (od := _OD.search(frequency)):
            frequency = _settle_od(od, fields)
        timing = read_frequency(frequency) if frequency else {}
        fields.update(timing)
        if "unparsed" in timing:
            fields["doubtful"] = "frequency" not in timing
            unparsed += timing["unparsed"]
    for text in wording.durations:
        timing = read_duration(text)
        if "unparsed" in timing and text.lower().startswith(("on day", "day")):
            timing = read_frequency(text)
        if "unparsed" in timing or any(fields.get(name) not in (None, value) for name, value in timing.items()):
            unparsed += (text,)
        else:
            fields.update(timing)
    duration, period = fields.get("duration"), fields.get("period")
    if duration and period and duration.high * HOURS.get(duration.unit, 1e9) < period.low * HOURS[period.unit] <= 24:
        fields["given_over"] = fields.pop("duration")  # A daily patch, worn for 12 hours.
    if unparsed:
        fields["unparsed"] = unparsed
    return fields


def _settle_od(od: re.Match[str], fields: Fields) -> str:
    """OD is "once daily" or "right eye". Returns the frequency text that is left to read."""
    before, after = od.string[: od.start()], od.string[od.end() :]
    route, form = fields.get("route"), fields.get("form")
    if fields.get("site") or route not in _EYE_ROUTES or form in _NOT_EYE_FORMS:
        return f"{before}daily{after}"
    if (route or form in ("drop", "ointment")) and "frequency" in read_frequency(before + after):
        fields.update(route=route if route not in (None, "topical") else "ophthalmic", site="right eye")
        return before + after
    return od.string


def _take_stated_total(wordings: list[Wording], amounts: list[Amounts], steps: list[Fields]) -> Parts:
    """Remove a last step that only sums up the others: "for a total of 60 mg daily"."""
    last = amounts[-1]
    if not last.total or last.amount or wordings[-1].link == "then":
        return ()
    daily = steps[-1].get("period") == DAY or (last.spread and last.spread.spread_over == "d")
    wording = wordings.pop()
    del amounts[-1], steps[-1]
    if not daily:
        steps[-1]["unparsed"] = (*steps[-1].get("unparsed", ()), *(text for text, _ in wording.doses))
        return ()
    return last.spread.parts if last.spread else last.stated


def _order(wordings: list[Wording], amounts: list[Amounts], steps: list[Fields]) -> bool:
    """Number the steps. False if some may run side by side or stand for each other."""
    sequence, sure = 1, True
    for index in range(1, len(steps)):
        before, step, link = steps[index - 1], steps[index], wordings[index].link
        if link == "then" or before["superseded"] or step["superseded"]:
            sequence += 1
        elif link == "with" and _side_by_side(before, step):
            pass
        else:
            sequence += 1
            ended = any(name in before for name in ("duration", "count", "until", "days"))
            sure &= ended and link == "with"
        step["sequence"] = sequence
    return sure


def _side_by_side(first: Fields, second: Fields) -> bool:
    def moments(step: Fields) -> tuple[object, ...]:
        return step.get("when"), step.get("times"), step.get("weekdays"), step.get("as_needed")

    if first.get("days") != second.get("days") or first.get("count") != second.get("count"):
        return False
    if "duration" in first and first["duration"] != second.get("duration"):
        return False
    return moments(first) != moments(second)


def _share(wordings: list[Wording], amounts: list[Amounts], steps: list[Fields]) -> None:
    """Spread what is said once for several steps."""
    forms, routes = ({step[name] for step in steps if step.get(name)} for name in ("form", "route"))
    together = "sequence" not in steps[-1] or steps[-1]["sequence"] == 1
    # What starts in a vein often goes on by mouth.
    shared_route = len(routes) == 1 and (together or routes.isdisjoint(("intravenous", "intramuscular")))
    site = next((step["site"] for step in steps if step.get("site")), None)
    named_days = {day for step in steps for day in step.get("weekdays", ())} - set(OTHER_DAYS)
    scale = any(found.variable for found in amounts) or any("scale" in each.variable.lower() for each in wordings)
    last_dosed = max((index for index, found in enumerate(amounts) if not found.unparsed), default=0)
    for index, (found, step) in enumerate(zip(amounts, steps, strict=True)):
        if len(forms) == 1 and len(routes) < 2:
            step["form"] = next(iter(forms))
        if shared_route and not wordings[index].routes:
            step.update(route=next(iter(routes)), site=site)
        if scale or (wordings[index].variable and index >= last_dosed and "duration" not in step):
            step["variable"] = True
        if step.get("weekdays") == OTHER_DAYS and named_days:
            step["weekdays"] = tuple(day for day in WEEKDAYS if day not in named_days)
        settle_number(found, step.get("form"), amounts[index - 1 if index else 1] if len(steps) > 1 else None)
        if index:
            _carry(amounts[index - 1], found, steps[index - 1], step, wordings[index])
    for before, step in reversed(list(zip(steps, steps[1:], strict=False))):
        if before.get("sequence", 1) == step["sequence"] and "duration" in step and not step.get("as_needed"):
            before.setdefault("duration", step["duration"])


def _carry(earlier: Amounts, found: Amounts, before: Fields, step: Fields, wording: Wording) -> None:
    """What a step leaves unsaid because the one before said it."""
    if not wording.doses and wording.frequency and not earlier.unparsed and wording.link != "unsure":
        found.product, found.stated, found.amount = earlier.product, earlier.stated, earlier.amount
        found.restated = earlier.restated
    elif found.amount and not (found.product or found.stated) and not before["superseded"]:
        same_unit = not earlier.amount or earlier.amount.unit in (found.amount.unit, None)
        if same_unit and earlier.product:
            found.product = earlier.product
        elif same_unit and earlier.stated and earlier.amount and not earlier.restated:
            found.product = Dose("drug", earlier.stated)
    once_daily = before.get("frequency") == ONCE and before.get("period") == DAY and not before.get("weekdays")
    if once_daily and not wording.frequency and "duration" in before and "duration" in step:
        step.update(frequency=ONCE, period=DAY, as_needed=before.get("as_needed", False))


def _apply_limit(limit: Limit, steps: list[Fields]) -> bool:
    """False if the limit may lower a total and cannot be applied."""
    if not limit.own:
        return not any(step.get("as_needed") for step in steps)
    quantity = re.sub(r"(?i)\btimes?\b|(?<=\d) ?x$", " doses", limit.quantity)
    doses = read_dose(quantity)
    most = doses[0].parts[0] if len(doses) == 1 and len(doses[0].parts) == 1 and not doses[0].spread_over else None
    if most and limit.daily and doses[0].kind in ("drug", "amount", "number"):
        for step in steps:
            step["max_daily_dose"] = Quantity(most.high, most.high, most.unit)
    elif most and most.unit == "{dose}" and "count" not in steps[-1]:
        steps[-1]["count"] = int(most.high)
    else:
        steps[-1]["unparsed"] = (*steps[-1].get("unparsed", ()), limit.text)
        return False
    return True


def _add_doses(fields: Fields, found: Amounts, wording: Wording) -> Parts:
    """Fill in strength, amount, dose and rate. Returns the day's total, if the text states it."""
    if fields.get("weekdays") == OTHER_DAYS:
        fields.update(weekdays=(), frequency=None, period=None)
        wording.doubts.append(wording.frequency)
    amount, spread = found.amount, found.spread
    if amount and amount.unit == "{dose}" and amount.low == amount.high and amount.high.is_integer():
        found.amount = None  # "3 doses" counts occasions.
        if fields.get("frequency") == ONCE and not fields.get("interval"):
            fields["frequency"] = Quantity(amount.low, amount.high)
        elif amount.high > 1 or "frequency" not in fields:
            fields["count"] = int(amount.high)
    form, route, site = fields.get("form"), fields.get("route"), fields.get("site")
    strength, dose = strength_and_dose(found, form, route, site)
    daily: Parts = ()
    if wording.divided or (found.total and not found.amount and fields.get("frequency", ONCE) != ONCE):
        daily, dose = dose if _divide(fields, wording) else (), ()
        if found.amount:  # The day's tablets, not one dose's.
            found.amount = Quantity(found.amount.low, found.amount.high, f"{found.amount.unit or ''}/d")
        elif daily and not found.product:
            strength = tuple(Quantity(part.low, part.high, f"{part.unit}/d") for part in daily)
    if spread:
        written = tuple(Quantity(part.low, part.high, f"{part.unit}/{spread.spread_over}") for part in spread.parts)
        if spread.kind == "amount":
            whole = Amounts([], found.product, found.stated, amount=spread.parts[0])
            found.amount, dose, daily = found.amount or written[0], (), strength_and_dose(whole, form, route, site)[1]
        elif form == "patch" or route == "transdermal":
            found.rate = written[0]
        else:
            strength, daily = strength or written, spread.parts
        if spread.spread_over != "d":
            daily = ()
    fields.update(strength=strength, dose=dose, amount=found.amount, rate=found.rate)
    if found.product and found.product.per and found.product.kind == "concentration":
        fields["strength_per"] = found.product.per
    if found.variable:
        fields["variable"] = True
    return daily


def _divide(fields: Fields, wording: Wording) -> bool:
    """Read "in 3 divided doses". True if it is a day's total that is divided."""
    daily = fields.get("period") == DAY or (fields.get("period") and fields["period"].unit == "h")
    if fields.get("frequency", ONCE) == ONCE and not fields.get("interval") and fields.get("period", DAY) == DAY:
        into = _DIVIDED_INTO.search(wording.divided)
        timing = read_frequency(f"{into[1]} times a day") if into else {}
        spread = any("/" in text or "per" in text for text, _ in wording.doses)
        known = "frequency" in timing and (daily or spread)
        fields.update(frequency=timing["frequency"] if known else None, period=DAY if known else None)
    return bool(daily)
