"""medsift info"""

from typing import Annotated

import typer


def command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or the name of a bundled model.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the description as JSON.")] = False,
) -> None:
    """Check a model, and say what it contains."""
    import msgspec

    from medsift.models.info import as_text, describe

    description = describe(model)
    print(msgspec.json.format(msgspec.json.encode(description)).decode() if as_json else as_text(description))
