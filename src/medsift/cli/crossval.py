"""medsift crossval"""

from pathlib import Path
from typing import Annotated

import typer

from medsift.cli.learner_options import Learning, with_learning
from medsift.errors import InputError


@with_learning
def command(
    learning: Learning,
    folds: Annotated[int, typer.Option("--folds", metavar="K", help="How many parts to split the corpus into.")] = 10,
    group_by: Annotated[
        str | None,
        typer.Option("--group-by", metavar="KEY", help="Keep together documents that share this key: a patient, say."),
    ] = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", metavar="N", min=1, help="Folds to run at once.")] = 1,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="OUT", help="Also write the predictions, as a corpus.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score a method by cross-validation, with whole documents held out."""
    import msgspec

    from medsift.formats.corpus import write_corpus
    from medsift.models.crossval import cross_validate
    from medsift.parallel import progress_bar

    if output is not None:
        _check_output(output, learning)
    tagger = learning.tagger()
    documents, types = learning.documents()
    with progress_bar() as progress:
        result = cross_validate(
            tagger, documents, folds, types=types, seed=learning.seed, group_by=group_by, jobs=jobs, progress=progress
        )
    print(msgspec.json.format(msgspec.json.encode(result.to_dict())).decode() if as_json else result.to_text())
    if output is not None:
        write_corpus(result.predicted, output)


def _check_output(output: Path, learning: Learning) -> None:
    from medsift.formats.corpus import SUFFIXES
    from medsift.formats.streams import split_suffix

    if split_suffix(output)[0] not in SUFFIXES:
        raise InputError(f"-o {output}: name a file that ends in .jsonl or .conll; the scores go to standard output")
    learning.check_output(output)
