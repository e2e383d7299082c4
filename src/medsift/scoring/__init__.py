"""Scores, error kinds and significance."""

from medsift.scoring.pairing import pair
from medsift.scoring.scores import MODES, Figures, Mode, Scores, f_score, score
from medsift.scoring.tables import score_table

__all__ = ["MODES", "Figures", "Mode", "Scores", "f_score", "pair", "score", "score_table"]
