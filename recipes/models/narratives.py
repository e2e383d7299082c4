"""Reads `narratives.txt`, whose first lines explain its marks."""

import re
from collections.abc import Iterator
from pathlib import Path

from medsift.document import Document, Medication, Regimen, Span

_MARK = re.compile(r"\[(.*?)\]|\{(.*?)\}|<(.*?)>")


def narratives() -> Iterator[Document]:
    source = Path(__file__).with_name("narratives.txt").read_text("utf-8").split("\n", 3)[3]
    for number, passage in enumerate(source.split("\n---\n")):
        text, at = "", 0
        drugs: list[tuple[Span, str, str, dict[str, tuple[Span]]]] = []
        reasons: list[tuple[Span, str]] = []
        fields: dict[str, tuple[Span]] = {}
        for mark in _MARK.finditer(passage):
            text, at = text + passage[at : mark.start()], mark.end()
            field, _, marked = mark[0][1:-1].rpartition(":")
            words, letters, status, *_ = *marked.split("|"), "", ""
            span = Span(len(text), len(text) + len(words), words)
            text += words
            if mark[1]:
                drugs.append((span, letters, status or "active", fields))
                fields = {}
            elif mark[2]:
                reasons.append((span, letters))
            else:
                (fields if passage.startswith(" of [", at) else drugs[-1][3])[field] = (span,)
        medications = tuple(
            Medication(drug, (Regimen(**sig),), tuple(span for span, whose in reasons if set(own) & set(whose)), status)
            for drug, own, status, sig in drugs
        )
        yield Document(f"narrative-{number}", text + passage[at:], medications=medications)
