import pytest

from medsift.document import Entity
from medsift.errors import InputError
from medsift.formats.corpus import read_corpus, write_corpus

PUBTATOR = """7|t|β-blockers | asthma.
7|a|Naïve users wheezed.
7\t0\t10\tβ-blockers\tChemical\tD000319
7\t33\t40\twheezed\tDisease
7\tCID\tD000319\tD012135

"""
ENTITIES = (Entity(0, 10, "β-blockers", "Chemical", None, "D000319"), Entity(33, 40, "wheezed", "Disease"))


@pytest.fixture
def article(tmp_path):
    (tmp_path / "corpus.txt").write_bytes(PUBTATOR.encode())
    return read_corpus(tmp_path / "corpus.txt")


def test_pubtator_is_recognised_by_its_opening(article):
    assert (article[0].id, article[0].text) == ("7", "β-blockers | asthma. Naïve users wheezed.")
    assert article[0].entities == ENTITIES


@pytest.mark.parametrize("name", ["a.pubtator", "a.xml", "a.json", "a.jsonl", "a.xml.gz"])
def test_round_trip_to_the_byte(article, tmp_path, name):
    assert not write_corpus(article, tmp_path / name)
    write_corpus(read_corpus(tmp_path / name), tmp_path / "back.pubtator")
    assert (tmp_path / "back.pubtator").read_bytes() == PUBTATOR.encode()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("7\t33", "8\t33", "line 4: expected the id"),
        ("33\t40", "30\t37", "line 4: the text at"),
        ("\tDisease", "", "line 4"),
    ],
)
def test_pubtator_faults(tmp_path, old, new, message):
    (tmp_path / "a.pubtator").write_bytes(PUBTATOR.replace(old, new).encode())
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path / "a.pubtator")


def test_pubtator_with_spaces_after_each_line(tmp_path):
    (tmp_path / "a.pubtator").write_bytes(PUBTATOR.replace("\n", "  \r\n").encode())
    assert read_corpus(tmp_path / "a.pubtator")[0].entities == ENTITIES


def test_bioc_in_bytes(article, tmp_path):
    write_corpus(article, tmp_path / "a.xml", byte_offsets=True)
    assert b'offset="35" length="7"' in (tmp_path / "a.xml").read_bytes()
    assert read_corpus(tmp_path / "a.xml") == article


@pytest.mark.parametrize(("name", "module"), [("a.xml", "biocxml"), ("a.json", "biocjson")])
def test_the_bioc_library_reads_ours_and_we_read_its(article, tmp_path, name, module):
    bioc, codec = pytest.importorskip("bioc"), pytest.importorskip(f"bioc.{module}")
    write_corpus(article, tmp_path / name)
    collection = codec.loads((tmp_path / name).read_text("utf-8"))
    bioc.validate(collection)
    assert [each.text for passage in collection.documents[0].passages for each in passage.annotations] == [
        entity.text for entity in ENTITIES
    ]
    (tmp_path / name).write_text(codec.dumps(collection), "utf-8")
    assert read_corpus(tmp_path / name) == article


def test_bioc_sentences_and_faults(tmp_path):
    content = """<collection><document><id>1</id><passage><offset>0</offset>
    <sentence><offset>0</offset><text>Well.</text></sentence>
    <sentence><offset>6</offset><text>No rash.</text><annotation><infon key="type">Sign</infon>
    <location offset="9" length="4"/><text>rash</text></annotation></sentence></passage></document></collection>"""
    (tmp_path / "a.xml").write_text(content)
    (document,) = read_corpus(tmp_path / "a.xml")
    assert (document.text, document.entities) == ("Well. No rash.", (Entity(9, 13, "rash", "Sign"),))
    for faulty, message in (
        (content[:-20], "line 4: not XML"),
        (content.replace('"9"', '"8"'), "document 1, annotation 1"),
    ):
        (tmp_path / "a.xml").write_text(faulty)
        with pytest.raises(InputError, match=message):
            read_corpus(tmp_path / "a.xml")
