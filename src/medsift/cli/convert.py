"""medsift convert"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from medsift.cli.corpus_options import (
    FORMAT_NAMES,
    Corpus,
    Drop,
    InputFormat,
    KeepTypes,
    Lenient,
    Rename,
    Texts,
    load_corpus,
)


def command(
    corpus: Corpus,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file, or a new folder for brat and i2b2. Default: standard output."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option("--format", metavar="F", help=f"{FORMAT_NAMES}. By default, told from the output's name."),
    ] = None,
    input_format: InputFormat = None,
    rename: Rename = None,
    drop: Drop = None,
    scheme: Annotated[
        Literal["iob1", "iob2", "iobes"], typer.Option(case_sensitive=False, help="The tags of CoNLL output.")
    ] = "iob2",
    byte_offsets: Annotated[bool, typer.Option("--byte-offsets", help="Count BioC output in UTF-8 bytes.")] = False,
    lenient: Lenient = False,
    keep_types: KeepTypes = False,
    texts: Texts = None,
) -> None:
    """Write a corpus in another format, and report whatever that format cannot keep."""
    from medsift.formats.corpus import output_format, write_corpus

    format = output_format(output, format)
    documents = load_corpus(corpus, input_format, rename, drop, lenient, keep_types, texts)
    write_corpus(documents, output, format, inputs=corpus, scheme=scheme, byte_offsets=byte_offsets)
