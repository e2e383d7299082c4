"""What each group of features is worth: table 4 of Doan et al. 2012."""

from collections.abc import Mapping

from medsift.features.groups import PRESETS
from medsift.report.plots import dot_plot
from medsift.report.study import Cell, Plot, PValue, Section, Table
from medsift.scoring import ALL, Scores, compare
from medsift.scoring.significance import Test
from medsift.studies.experiment import Outcome
from medsift.studies.sections import INTERVALS

ALPHA = 0.05
_WORDS, *_ADDED = PRESETS["paper"]
_ONE_ADDED = {f"{_WORDS} + {group}": f"{_WORDS},{group}" for group in _ADDED}
# Each row's name and its `--features`. The last is not in the paper.
ROWS = {
    _WORDS: _WORDS,
    **_ONE_ADDED,
    "words + history + affixes": "words,history,affixes",
    "… + pos": "words,history,affixes,pos",
    "… + orthography": "words,history,affixes,pos,orthography",
    "… + semantic (all six)": "paper",
    "medsift's default features": "default",
}


def ablation_section(outcomes: Mapping[str, Mapping[str, Outcome]], test: Test, seed: int) -> tuple[Section, str]:
    """The section, and what it found, from each learner's outcome for each of the ROWS."""
    series = {learner: {row: each.f1[ALL] for row, each in own.items()} for learner, own in outcomes.items()}
    blocks: list[Table | Plot] = [Plot("F1 by features", dot_plot({"": series}), INTERVALS)]
    blocks += [_table(learner, own, test, seed) for learner, own in outcomes.items()]
    gains = []
    for learner, own in series.items():
        best = max(_ONE_ADDED, key=own.__getitem__)
        gains.append(f"{best.split()[-1]} for the {learner} ({own[best].value - own[_WORDS].value:+.2f} F1)")
    return Section("Features", "table 4", blocks), f"The best group to add to words alone is {' and '.join(gains)}."


def _table(learner: str, outcomes: Mapping[str, Outcome], test: Test, seed: int) -> Table:
    rows: list[list[Cell]] = []
    strong = set()
    above: list[Scores] = []
    for name, outcome in outcomes.items():
        scores = Scores(("every type",), outcome.scores.counts.sum(1, keepdims=True))
        p = None
        if above and all(scores.micro.f1 > each.micro.f1 for each in above):
            p = PValue(max(compare({"a": scores, "b": each}, test, seed=seed)[0].p_values[ALL] for each in above))
        is_significant = p is not None and p < ALPHA
        if is_significant:
            strong.add((len(rows), 3))
        rows.append([name, *outcome.figures[ALL][:2], *outcome.f1[ALL], p, "*" * is_significant, ROWS[name]])
        above.append(scores)
    remark = (
        f"Bold and * mark an F1 significantly higher (p < {ALPHA}) than in every row above; p is the largest of those "
        "tests. History is the previous labels in the SVM, and label bigrams in the CRF. Semantic tags come from the "
        "rules. The last row is not in the paper."
    )
    columns = ["Features", "Precision", "Recall", "F1", "Low", "High", "p", "Significant", "Value of --features"]
    return Table(f"features-{learner.lower()}", f"The {learner}", columns, rows, remark, strong)
