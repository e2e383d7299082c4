"""One `medsift sig` run: sigs from arguments, lines or a table, and their values out."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

from medsift.batch.destination import check_destination, is_stream, output_format
from medsift.document import Document, Dosage
from medsift.errors import InputError
from medsift.files import whole_file
from medsift.formats.jsonl import encode_records
from medsift.formats.note_columns import BadNote, ColumnChoice
from medsift.formats.notes import NoteReader
from medsift.formats.streams import STANDARD_INPUT, compress, split_suffix
from medsift.formats.tables import csv_bytes
from medsift.medication.dosage.flat import FLAT_COLUMNS, flat_dosage, summary
from medsift.medication.dosage.sig import MAX_SIG_CHARACTERS, parse_sigs

_FORMATS = ("table", "jsonl", "csv", "tsv")
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
_COLUMNS: dict[str, type] = {"id": str, "sig": str, **FLAT_COLUMNS}
_BATCH = 20_000


def run_sigs(
    arguments: Sequence[str], path: Path | None, format: str | None, columns: ColumnChoice, encoding: str
) -> int:
    """Returns the number of rows that could not be read, each of which it has named."""
    path = None if str(path) == STANDARD_INPUT else path
    format = output_format(path, format, "medications")
    if format not in _FORMATS:
        raise InputError(f"sigs cannot be written as {format}; choose from {', '.join(_FORMATS)}")
    if path:
        check_destination(path, format, [each for each in arguments if _is_file(each)])
    bad = 0
    rows = (row for number, each in enumerate(arguments, 1) for row in _rows(each, number, columns, encoding))
    separator, compression = "\t" if format == "tsv" else ",", split_suffix(path or "")[1]
    opened = (path.open("wb") if is_stream(path) else whole_file(path)) if path else nullcontext(sys.stdout.buffer)
    with opened as file:
        if format in ("csv", "tsv"):
            file.write(
                compress(csv_bytes([[name] for name in _COLUMNS], [str] * len(_COLUMNS), separator), compression)
            )
        while batch := list(islice(rows, _BATCH)):
            sigs = [row for row in batch if isinstance(row, Document)]
            for row in batch:
                if isinstance(row, BadNote):
                    logging.getLogger("medsift").error("medsift: %s", row)
                    bad += 1
            if sigs:
                file.write(compress(_encoded(sigs, format, separator), compression))
    return bad


def _is_file(argument: str) -> bool:
    # Unlike Path's, this check takes a sig that is too long to be a file's name.
    exists = os.path.exists(argument) and not os.path.isdir(argument)  # noqa: PTH110, PTH112
    return exists or argument == STANDARD_INPUT or split_suffix(argument)[0] in (*_TABLES, ".txt")


def _rows(argument: str, number: int, columns: ColumnChoice, encoding: str) -> Iterator[Document | BadNote]:
    rows: Iterator[Document | BadNote]
    if not _is_file(argument):
        rows = iter([Document(str(number), argument)])
    elif split_suffix(argument)[0] in _TABLES:
        rows = iter(NoteReader([argument], None, columns, encoding))
    else:
        rows = (line for whole in NoteReader([argument], "text", ColumnChoice(), encoding) for line in _lines(whole))
    for row in rows:
        too_long = isinstance(row, Document) and len(row.text) > MAX_SIG_CHARACTERS
        if isinstance(row, Document) and too_long:
            yield BadNote(f"sig {row.id}", f"longer than the limit of {MAX_SIG_CHARACTERS:,} characters; use `extract`")
        else:
            yield row


def _lines(whole: Document | BadNote) -> Iterator[Document | BadNote]:
    if isinstance(whole, BadNote):
        yield whole
        return
    for number, line in enumerate(whole.text.splitlines(), 1):
        if sig := line.strip().lstrip("\ufeff"):
            yield Document(str(number), sig)


def _encoded(sigs: Sequence[Document], format: str, separator: str) -> bytes:
    pairs = list(zip(sigs, parse_sigs([sig.text for sig in sigs]), strict=True))
    if format == "jsonl":
        return encode_records({"id": sig.id, "sig": sig.text, "dosage": steps} for sig, steps in pairs)
    if format == "table":
        return "".join(_readable(sig.text, steps) for sig, steps in pairs).encode(errors="replace")
    cells = {steps: flat_dosage(steps) for steps in {steps for _, steps in pairs}}
    rows = [(sig.id, sig.text, *cells[steps]) for sig, steps in pairs]
    return csv_bytes(list(zip(*rows, strict=True)), list(_COLUMNS.values()), separator)


def _readable(sig: str, steps: Sequence[Dosage]) -> str:
    lines = [summary(steps), *(f"not understood: {text}" for step in steps for text in step.unparsed)]
    shown = [sig, *(f"  {line}" for line in lines if line)]
    return "".join("".join(each if each.isprintable() else " " for each in line) + "\n" for line in shown)
