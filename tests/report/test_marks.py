import random
from html.parser import HTMLParser

from medsift.report.marks import Hues, Mark, marked


class Characters(HTMLParser):
    """Each character of the HTML, with the classes that it stands in."""

    def __init__(self, html):
        super().__init__()
        self.read, self.classes, self.tags = [], set(), set()
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.classes = set(dict(attributes)["class"].split())

    def handle_endtag(self, tag):
        self.classes = set()

    def handle_data(self, data):
        self.read += [(character, self.classes) for character in data]


def test_each_character_is_in_exactly_the_marks_that_cover_it():
    draw = random.Random(0)
    for _ in range(300):
        text = "".join(draw.choices("ab <>&\"'/;💊é\n", k=30))
        edges = [sorted(draw.sample(range(31), draw.choice((2, 4)))) for _ in range(draw.randrange(6))]
        marks = [
            Mark(list(zip(own[::2], own[1::2], strict=True)), "look", f"m{number}", tag=text, tooltip=text)
            for number, own in enumerate(edges)
        ]
        start, end = sorted(draw.sample(range(31), 2))
        parsed = Characters(marked(text, marks, start, end))
        assert parsed.tags <= {"mark"}
        assert [(character, classes - {"look"}) for character, classes in parsed.read] == [
            (text[at], {mark.groups for mark in marks if any(first <= at < stop for first, stop in mark.pieces)})
            for at in range(start, end)
        ]


def test_the_inner_mark_gives_the_look_and_each_tag_follows_its_own_end():
    html = marked("left arm pain", [Mark([(0, 13)], "outer", tag="problem"), Mark([(5, 8)], "inner", tag="site")])
    assert html == (
        '<mark class="outer">left </mark><mark class="inner" data-tag="site">arm</mark>'
        '<mark class="outer" data-tag="problem"> pain</mark>'
    )


def test_characters_that_hide_or_reorder_text_are_replaced_one_for_one():
    assert marked("\0\ud83d\u202e10 mg", [Mark([(3, 5)], "x")]) == '���<mark class="x">10</mark> mg'


def test_labels_keep_their_hues():
    hues = Hues()
    assert [hues[label] for label in ("problem", "test", "problem", "dose")] == ["hue0", "hue1", "hue0", "hue1"]
