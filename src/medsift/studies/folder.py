"""A study's folder. Each model's result is kept there as soon as it is known, so that none is trained twice."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec

from medsift.document import Document
from medsift.errors import InputError
from medsift.files import whole_file
from medsift.formats.jsonl import write_jsonl
from medsift.report.study import Report
from medsift.taggers.folds import RunResult

_MANIFEST = "study.json"
_RUN_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}\.json")


class _Manifest(msgspec.Struct):
    medsift_study_files: list[str]  # What a later study may replace.


class StudyFolder:
    """Everything in it may quote the corpus, so it is readable by its owner alone."""

    def __init__(self, path: Path, inputs: Sequence[Path] = ()) -> None:
        self.path = path
        self.report = path / "report.html"
        self._runs, self._tables, self._predictions = self._folders = [
            path / name for name in ("runs", "tables", "predictions")
        ]
        if path.exists() and not path.is_dir():
            raise InputError(f"-o {path}: a study writes a folder, and this is a file")
        self._earlier = self._read_manifest()
        for source in inputs:
            if source.resolve().parent in [folder.resolve() for folder in self._folders]:
                raise InputError(f"-o {path}: the study would replace its own input, {source}; choose another folder")
            if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
                raise InputError(f"-o {path}: it lies inside the corpus {source}; choose a folder outside it")

    def open(self) -> None:
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        self._write_manifest(self._earlier)
        for folder in self._folders:
            folder.mkdir(0o700, exist_ok=True)

    def kept_runs(self) -> list[Path]:
        return [file for file in self._runs.iterdir() if _RUN_NAME.fullmatch(file.name)]

    def read_run(self, split: str, system: str) -> RunResult | None:
        try:
            return msgspec.json.decode((self._runs / f"{split}-{system}.json").read_bytes(), type=RunResult)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None

    def keep_run(self, split: str, system: str, result: RunResult) -> None:
        _write(self._runs / f"{split}-{system}.json", msgspec.json.encode(result))

    def finish(self, report: Report, predictions: Mapping[str, Sequence[Document]], splits: Collection[str]) -> None:
        """Replace an earlier study's results, and drop its runs unless they were made on one of these splits."""
        html = report.html().encode()
        tables = {self._tables / f"{table.name}.csv": table for table in report.tables}
        corpora = {self._predictions / f"{name}.jsonl": documents for name, documents in predictions.items()}
        names = [self._name(file) for file in (*tables, *corpora)]
        self._write_manifest([*self._earlier, *names])
        self.report.unlink(missing_ok=True)  # It is written last, so it never stands beside another study's tables.
        for file in (*self._tables.iterdir(), *self._predictions.iterdir()):
            if self._name(file) in self._earlier:
                file.unlink()
        for file, table in tables.items():
            _write(file, table.csv())
        for file, documents in corpora.items():
            with whole_file(file, private=True) as output:
                write_jsonl(documents, output)
        for file in self.kept_runs():
            if file.name.partition("-")[0] not in splits:
                file.unlink()
        for file in (partial for folder in self._folders for partial in folder.glob(".*.partial")):
            file.unlink()  # Left by a run that was killed.
        _write(self.report, html)
        self._write_manifest(names)

    def _name(self, file: Path) -> str:
        return file.relative_to(self.path).as_posix()

    def _read_manifest(self) -> list[str]:
        manifest = self.path / _MANIFEST
        try:
            return msgspec.json.decode(manifest.read_bytes(), type=_Manifest).medsift_study_files
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            if taken := [each.name for each in (manifest, self.report, *self._folders) if each.exists()]:
                message = f"-o {self.path}: its {taken[0]} is not from a study, and stays; choose another folder"
                raise InputError(message) from None
            return []

    def _write_manifest(self, names: list[str]) -> None:
        _write(self.path / _MANIFEST, msgspec.json.format(msgspec.json.encode(_Manifest(names))))


def _write(path: Path, content: bytes) -> None:
    with whole_file(path, private=True) as file:
        file.write(content)
