"""Trained models: finding, loading, building and describing them."""

from os import PathLike
from pathlib import Path
from pkgutil import resolve_name

from medsift.errors import InputError
from medsift.taggers.base import METHODS, Tagger

_BUNDLED = Path(__file__).with_name("data")


def load(path_or_name: str | PathLike[str]) -> Tagger:
    """The tagger in a model file, or one that comes with medsift: "rules", "medications" or "concepts"."""
    if path_or_name == "rules":
        rules: Tagger = resolve_name(METHODS["rules"])()
        return rules
    return Tagger.load(locate(path_or_name))


def locate(path_or_name: str | PathLike[str]) -> Path:
    """A bundled name always means the bundled model; a file of that name is "./name"."""
    bundled = {path.stem: path for path in _BUNDLED.glob("*.medsift")}
    if isinstance(path_or_name, str) and path_or_name in bundled:
        return bundled[path_or_name]
    path = Path(path_or_name)
    if not path.is_file():
        problem = "a folder, not a model file" if path.is_dir() else "no such model file"
        raise InputError(f"{path}: {problem}; the bundled models are {', '.join(sorted([*bundled, 'rules']))}")
    return path
