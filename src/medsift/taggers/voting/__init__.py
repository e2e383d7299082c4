"""Combining the spans of several taggers."""

from medsift.taggers.voting.ballots import Ballots
from medsift.taggers.voting.vote import VOTES, Vote

__all__ = ["VOTES", "Ballots", "Vote"]
