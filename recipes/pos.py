"""Rebuild the bundled part-of-speech tagger from the GENIA corpus (GENIA Project, CC BY 3.0).

usage: python recipes/pos.py SHARED_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from medsift import store
from medsift.document import Document, Tokens
from medsift.taggers.pos import BUNDLED, PosTagger
from medsift.text.batch import TokenBatch, tokenize


def read(path: Path) -> tuple[TokenBatch, list[str]]:
    """The tokens and their tags. The file's last column holds no entity tags, so the corpus reader would refuse it."""
    sentences = [[line.split() for line in block.splitlines()] for block in path.read_text().strip().split("\n\n")]
    rows = [row for sentence in sentences for row in sentence]
    lengths = np.array([len(word) for word, _ in rows], np.int32)
    ends = (lengths + 1).cumsum(dtype=np.int32) - 1
    tokens = Tokens(ends - lengths, ends, np.cumsum([0, *map(len, sentences)], dtype=np.int32))
    return tokenize([Document(path.name, " ".join(word for word, _ in rows), tokens=tokens)]), [tag for _, tag in rows]


def accuracy(tagger: PosTagger, path: Path) -> float:
    batch, tags = read(path)
    return float(100 * np.mean(np.array(tagger.tags)[tagger.tag(batch)] == tags))


if __name__ == "__main__":
    folder = Path(sys.argv[1]) / "data" / "genia-pos"
    tagger = PosTagger.train(*read(folder / "train.conll"))
    store.save(tagger.to_stored(), BUNDLED)
    BUNDLED.chmod(0o644)
    print(f"{BUNDLED.stat().st_size:,} bytes, {accuracy(tagger, folder / 'test.conll'):.2f}% right on the test file")
