"""Tokens, sentences, sections and matchers, over batches of notes held as flat arrays."""
