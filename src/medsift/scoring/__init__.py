"""Scores, error kinds and significance."""

from medsift.scoring.linked import LinkedScores, score_linked
from medsift.scoring.mistakes import Mistake, count_mistakes, find_mistakes
from medsift.scoring.pairing import pair
from medsift.scoring.scores import MODES, Figures, Mode, Scores, f_score, score
from medsift.scoring.significance import (
    ALL,
    Comparison,
    bootstrap,
    compare,
    paired_randomisation,
    paired_t_test,
    pooled_randomisation,
    t_test,
)
from medsift.scoring.tables import score_table

__all__ = [
    "ALL", "MODES", "Comparison", "Figures", "LinkedScores", "Mistake", "Mode", "Scores", "bootstrap", "compare",
    "count_mistakes", "f_score", "find_mistakes", "pair", "paired_randomisation", "paired_t_test",
    "pooled_randomisation", "score", "score_linked", "score_table", "t_test",
]  # fmt: skip
