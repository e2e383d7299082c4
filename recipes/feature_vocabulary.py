"""Rebuild the tables behind the `vocabulary` and `clusters` features.

usage: python recipes/feature_vocabulary.py SHARED_FOLDER

The sources and their terms are listed in src/medsift/features/data/NOTICE. Clusters come from the text, never the
labels, of training splits.
"""

import csv
import gzip
import json
import sys
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

import numpy as np

from medsift import store
from medsift.document import Document
from medsift.features.clusters import learn_clusters
from medsift.features.feature_set import BUNDLED
from medsift.features.lookup import TermTable, WordTable, short_keys, word_keys
from medsift.features.spelling import SPELLING, spell
from medsift.formats.corpus import read_corpus
from medsift.text.batch import tokenize

LONGEST_TERM = 6  # Words.
BANDS = {"10": 1, "20": 2, "35": 3, "40": 4, "50": 4}
NAME_BAND = 5


class Kind(IntEnum):
    """Bits, as a term can be of several kinds."""

    DISEASE = 1
    CHEMICAL = 2
    PROTEIN = 4
    DRUG_CLASS = 8
    ANATOMY = 16
    PROCEDURE = 32
    SUBSTANCE = 64


def rows(path: Path) -> Iterator[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8") if path.suffix == ".gz" else path.open(encoding="utf-8") as file:
        yield from csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)


def names(row: dict[str, str]) -> list[str]:
    return [row["name"], *filter(None, row["synonyms"].split("|"))]


def chemical_kind(trees: str) -> Kind:
    branches = {tree[:3] for tree in trees.split("|")}
    if branches & {"D01", "D02", "D03", "D04"}:
        return Kind.CHEMICAL
    if branches & {"D08", "D12"} and "D12.125" not in trees:  # The exception is the amino acids.
        return Kind.PROTEIN
    return Kind.DRUG_CLASS if "D27" in branches else Kind.SUBSTANCE


def all_terms(folder: Path) -> Iterator[tuple[str, Kind]]:
    for file, kind in (
        ("mesh/diseases.tsv", Kind.DISEASE),
        ("disease-ontology/terms.tsv", Kind.DISEASE),
        ("mesh/supplementary_drugs.tsv", Kind.CHEMICAL),
        ("mesh/drug_classes.tsv", Kind.DRUG_CLASS),
        ("mesh/anatomy.tsv", Kind.ANATOMY),
        ("mesh/tests_procedures.tsv", Kind.PROCEDURE),
    ):
        yield from ((name, kind) for row in rows(folder / file) for name in names(row))
    for row in rows(folder / "mesh/chemicals.tsv.gz"):
        yield from ((name, chemical_kind(row["tree_numbers"])) for name in names(row))
    for row in rows(folder / "icd10cm/tabular.tsv.gz"):
        if row["code"] < "S":  # Later chapters hold injuries, their causes and reasons for a visit.
            for name in (row["description"], *row["inclusion_terms"].split("|")):
                yield name.removesuffix(", unspecified").removesuffix(" NOS"), Kind.DISEASE
    for row in rows(folder / "fda-unii/names.tsv.gz"):
        if len(row["name"].split()) <= 2:
            yield row["name"].lower(), Kind.SUBSTANCE


def usable(term: str) -> bool:
    """Not an inverted index entry, a formula or an acronym, which would match some other acronym."""
    return len(term) > 3 and not (term.isupper() and len(term) < 7) and ", " not in term and len(term) < 60


def lines_as_words(lines: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each word of letters in the lines: its key, its line, and the keys of its endings."""
    batch = tokenize([Document("", "\n".join(lines).lower())])
    owners = np.cumsum([len(line.lower()) + 1 for line in lines]).searchsorted(batch.starts, "right")
    values = np.zeros((len(batch.words.keys), len(SPELLING)), np.uint64)
    spell(batch.chars, batch.words.starts, batch.words.ends, values)
    kept = (batch.words.shapes[batch.word_ids] > 1) & (batch.ends - batch.starts > 1)
    words = batch.word_ids[kept]
    return word_keys(batch)[words], owners[kept], values[words, SPELLING.index("suffix3") :]


def leading_kind(counts: np.ndarray) -> np.ndarray:
    """Twice the commonest kind's number, from 1, and one more where it is nearly the only kind; or 0."""
    totals = counts.sum(1)
    return np.where(totals > 0, 2 * counts.argmax(1) + 2 + (counts.max(1) >= 0.85 * totals), 0)


def word_tables(terms: list[str], kinds: np.ndarray, english: list[dict[str, str]]) -> tuple[WordTable, WordTable]:
    term_keys, owners, term_endings = lines_as_words(terms)
    english_keys, entries, english_endings = lines_as_words([row["word"] for row in english])
    keys, first_uses, places = np.unique(np.concatenate([term_keys, english_keys]), True, True)
    numbers = np.log2(np.where(kinds == Kind.SUBSTANCE, Kind.CHEMICAL, kinds)).astype(int)[owners]
    anywhere, last = np.zeros((2, len(keys), len(Kind)), np.int32)
    is_last = np.diff(owners, append=-1) != 0
    np.add.at(anywhere, (places[: len(owners)], numbers), 1)
    np.add.at(last, (places[: len(owners)][is_last], numbers[is_last]), 1)
    bands = np.full(len(keys), NAME_BAND + 1)
    levels = np.array([NAME_BAND if row["kind"] == "name" else BANDS[row["level"]] for row in english])
    np.minimum.at(bands, places[len(owners) :], levels[entries])
    bands[bands > NAME_BAND] = 0
    domain = leading_kind(anywhere) + 16 * (anywhere.sum(1) >= 8)
    head = np.where(3 * last.sum(1) >= anywhere.sum(1), leading_kind(last) + 16 * (last.sum(1) >= 4), 0)
    words = WordTable(keys, ["english", "domain", "head"], np.stack([bands, domain, head], 1).astype(np.uint8))

    # An ending takes the kind of the words that have it. Everyday words count as a kind of their own.
    word_kinds = np.where((anywhere.sum(1) == 0) | np.isin(bands, (1, 2)), len(Kind) - 1, anywhere.argmax(1))
    ending_keys, ending_values = [], []
    for length, endings in enumerate(np.concatenate([term_endings, english_endings])[first_uses].T):
        distinct, places = np.unique(endings, return_inverse=True)
        counts = np.zeros((len(distinct), len(Kind)), np.int32)
        np.add.at(counts, (places, word_kinds), 1)
        common = (counts.sum(1) >= 5) & (distinct != 0)
        ending_keys.append(short_keys(distinct[common]))
        ending_values.append(32 * length + leading_kind(counts[common]))
    return words, WordTable(
        np.concatenate(ending_keys), ["ending"], np.concatenate(ending_values)[:, None].astype("u1")
    )


def training_text(data: Path) -> Iterator[Document]:
    for corpus in (
        "jnlpba/train.conll",
        "ncbi-disease/conll/train.tsv",
        "bc5cdr/conll/train.tsv",
        "medications/train.jsonl",
    ):
        yield from (Document(each.id, each.text) for each in read_corpus([data / corpus]))
    for path in sorted([*data.glob("maccrobat/*.txt"), *data.glob("chia-sample/*.txt")]):
        yield Document(path.stem, path.read_text(encoding="utf-8"))
    for line in (data / "phee/train.json").read_text(encoding="utf-8").splitlines():
        yield Document("", json.loads(line)["context"])


def main(shared: Path) -> None:
    folder = shared / "vocab" / "buildable"
    pairs = sorted({(term, kind) for term, kind in all_terms(folder) if usable(term)})
    terms, kinds = [term for term, _ in pairs], np.array([kind for _, kind in pairs], np.int32)
    short = np.array([len(term.split()) <= LONGEST_TERM for term in terms])
    words, endings = word_tables(terms, kinds, list(rows(folder / "english-scowl/words.tsv")))
    tables = {
        "term": TermTable.of([term for term, keep in zip(terms, short, strict=True) if keep], kinds[short]),
        "words": words,
        "ending": endings,
        "clusters": learn_clusters(training_text(shared / "data")),
    }
    store.save(
        store.Stored("vocabulary features", parts={name: table.to_stored() for name, table in tables.items()}), BUNDLED
    )
    BUNDLED.chmod(0o644)
    print(f"{BUNDLED.stat().st_size:,} bytes, from {short.sum():,} terms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
