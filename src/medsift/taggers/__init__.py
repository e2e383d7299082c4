"""Recognisers, all behind one protocol."""
