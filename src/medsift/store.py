"""The file that holds a model or a vocabulary: versioned settings plus arrays, never a pickle."""

import hashlib
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from medsift.errors import InputError
from medsift.files import whole_file

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Stored:
    """What one object keeps: JSON settings, arrays, and the objects inside it."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    parts: dict[str, "Stored"] = field(default_factory=dict)


class _Outline(msgspec.Struct):
    kind: str
    settings: dict[str, Any]
    arrays: dict[str, str]  # From its own name to its name in the file.
    parts: dict[str, "_Outline"]


def save(stored: Stored, path: Path) -> None:
    arrays: dict[str, NDArray[Any]] = {}

    def keep(array: NDArray[Any]) -> str:
        # Named by content, so that the lexicon which all members of an ensemble hold is written once.
        array = array.copy(order="C")
        name = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()[:24]
        arrays[name] = array
        return name

    def outline(part: Stored) -> _Outline:
        parts = {name: outline(inner) for name, inner in part.parts.items()}
        return _Outline(part.kind, part.settings, {name: keep(array) for name, array in part.arrays.items()}, parts)

    contents = msgspec.json.encode(outline(stored)).decode()
    header = {"version": FORMAT_VERSION, "checksum": _checksum(contents, arrays), "contents": contents}
    with whole_file(path, private=True) as file:
        file.write(safetensors.numpy.save(arrays, {"medsift": msgspec.json.encode(header).decode()}))


def load(path: Path) -> Stored:
    path.open("rb").close()  # safetensors calls any file that it cannot open missing, even another user's private one.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = msgspec.json.decode((file.metadata() or {})["medsift"])
            if header["version"] > FORMAT_VERSION:
                raise InputError(f"{path}: written by a newer medsift (format {header['version']}); upgrade medsift")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["checksum"] != _checksum(header["contents"], arrays):
            raise InputError(f"{path}: the file is damaged (its checksum is wrong)")

        def restore(part: _Outline) -> Stored:
            parts = {name: restore(inner) for name, inner in part.parts.items()}
            return Stored(part.kind, part.settings, {name: arrays[key] for name, key in part.arrays.items()}, parts)

        return restore(msgspec.json.decode(header["contents"], type=_Outline))
    except (safetensors.SafetensorError, msgspec.MsgspecError, KeyError, TypeError):
        raise InputError(f"{path}: not a medsift file, or cut short") from None


def _checksum(contents: str, arrays: dict[str, NDArray[Any]]) -> int:
    checksum = zlib.crc32(contents.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].data, checksum)
    return checksum
