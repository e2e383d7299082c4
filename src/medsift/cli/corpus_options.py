"""The options of every command that reads a corpus."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from medsift.errors import InputError

if TYPE_CHECKING:
    from medsift.document import Document

FORMAT_NAMES = "conll, jsonl, brat, i2b2, pubtator, bioc, bioc-json or docbin"

Corpus = Annotated[
    list[Path], typer.Argument(metavar="CORPUS...", help="Labelled files or folders; - is standard input.")
]
InputFormat = Annotated[
    str | None, typer.Option("--input-format", metavar="F", help=f"{FORMAT_NAMES}. By default, told from the files.")
]
Rename = Annotated[
    list[str] | None,
    typer.Option("--rename", metavar="OLD=NEW,...", help="Rename labels on the way in. Two with one new name merge."),
]
Drop = Annotated[list[str] | None, typer.Option("--drop", metavar="A,B", help="Drop these labels on the way in.")]
Lenient = Annotated[bool, typer.Option("--lenient", help="List spans that disagree with their text, and read on.")]
KeepTypes = Annotated[
    bool, typer.Option("--keep-types", help="Leave n2c2 2018's types as entities; do not make medication records.")
]
Texts = Annotated[
    Path | None, typer.Option("--texts", metavar="FOLDER", help="The notes of brat or i2b2 files, if kept elsewhere.")
]


def listed(values: list[str] | None) -> list[str]:
    """The items of an option that may be repeated, or given as a list with commas."""
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def load_corpus(
    paths: list[Path] | Path,
    input_format: str | None = None,
    rename: list[str] | None = None,
    drop: list[str] | None = None,
    lenient: bool = False,
    keep_types: bool = False,
    texts: Path | None = None,
    **options: Any,
) -> list["Document"]:
    """`read_corpus`, from the options above as they were typed."""
    from medsift.formats.corpus import read_corpus

    names = {}
    for item in listed(rename):
        old, _, new = (part.strip() for part in item.partition("="))
        if not (old and new):
            raise InputError(f"--rename takes OLD=NEW, not {item}; to merge, give each its own: A=C,B=C")
        names[old] = new
    return read_corpus(
        paths,
        input_format,
        rename=names,
        drop=listed(drop),
        lenient=lenient,
        keep_types=keep_types,
        texts=texts,
        **options,
    )
