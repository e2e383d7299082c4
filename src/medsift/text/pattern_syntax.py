"""Reads pattern files: regular expressions whose letters are tokens.

    unit = mg | mcg | international units?      a definition, used below as <unit>
    dose: <NUMBER> (- <NUMBER>)? <unit>         a rule, with its label

Lines that start with a space go on from the line before, and lines that start with `#` are comments. `?`, `*` and `+`
apply to the word or bracket before them, and `[s]` is an optional ending. A mark that the syntax uses is quoted: `'('`.
<NUMBER> and <WORD> match any number and any word.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from medsift.errors import InputError
from medsift.text.terms import term_keys

ANY_NUMBER, ANY_WORD = 0, 2  # Even, so that they equal no word's key.
_ITEM = re.compile(r"'\S'(?=[\s)?*+]|$)|<\w+>|[()|?*+]|[^\s()|?*+]+")
_STATEMENT = re.compile(r"([\w.]+) ?([=:]) (.*)")
_ENDING = re.compile(r"(.*)\[(.*)\]")


class _Node(NamedTuple):
    operator: str  # "token", "sequence", "either", "?", "*" or "+"
    children: tuple["_Node", ...] = ()
    keys: frozenset[int] = frozenset()


@dataclass
class Automaton:
    """A position automaton (Glushkov's): each position takes one token, and no move is empty."""

    labels: list[str] = field(default_factory=list)
    keys: list[frozenset[int]] = field(default_factory=list)  # The tokens that each position takes.
    follows: list[list[int]] = field(default_factory=list)
    firsts: list[int] = field(default_factory=list)
    accepts: dict[int, int] = field(default_factory=dict)  # From a last position to its rule.
    word_sets: dict[str, frozenset[int]] = field(default_factory=dict)  # The single words in each definition.

    def add(self, node: _Node) -> tuple[list[int], list[int], bool]:
        """Add positions for `node`; return its first ones, its last ones, and whether it can match nothing."""
        if node.operator == "token":
            self.keys.append(node.keys)
            self.follows.append([])
            return [len(self.keys) - 1], [len(self.keys) - 1], False
        firsts, lasts, optional = self.add(node.children[0])
        for child in node.children[1:]:
            child_firsts, child_lasts, child_optional = self.add(child)
            if node.operator == "either":
                firsts, lasts, optional = firsts + child_firsts, lasts + child_lasts, optional or child_optional
                continue
            for last in lasts:
                self.follows[last] += child_firsts
            firsts = firsts + child_firsts if optional else firsts
            lasts = lasts + child_lasts if child_optional else child_lasts
            optional = optional and child_optional
        if node.operator in "*+":
            for last in lasts:
                self.follows[last] += firsts
        return firsts, lasts, optional or node.operator in "?*"


def parse(source: str) -> Automaton:
    statements = list(_statements(source))
    spellings = list({spelling for _, _, items in statements for item in items for spelling in _spellings(item)})
    keys, bounds = (array.tolist() for array in term_keys(spellings))
    literals = {
        spelling: _join("sequence", [_Node("token", keys=frozenset([key])) for key in keys[first:stop]])
        for spelling, first, stop in zip(spellings, bounds, bounds[1:], strict=False)
    }
    names = {
        "<NUMBER>": _Node("token", keys=frozenset([ANY_NUMBER])),
        "<WORD>": _Node("token", keys=frozenset([ANY_WORD])),
    }
    automaton = Automaton()
    for name, kind, items in statements:
        remaining = [")", *reversed(items)]
        node = _expression(remaining, names, literals)
        if remaining:
            raise InputError(f"pattern {name}: a bracket closes that was never opened")
        if kind == "=":
            names[f"<{name}>"] = node
            automaton.word_sets[name] = node.children[0].keys if node.operator == "either" else node.keys
        else:
            firsts, lasts, _ = automaton.add(node)
            automaton.firsts += firsts
            automaton.accepts.update(dict.fromkeys(lasts, len(automaton.labels)))
            automaton.labels.append(name)
    return automaton


def _statements(source: str) -> Iterator[tuple[str, str, list[str]]]:
    for line in re.sub(r"\n[ \t]+", " ", re.sub(r"(?m)^#.*\n", "", source)).splitlines():
        if statement := _STATEMENT.fullmatch(line):
            yield statement[1], statement[2], _ITEM.findall(statement[3])
        elif line.strip():
            raise InputError(f"not a pattern: {line[:40]}")


def _spellings(item: str) -> list[str]:
    if len(item) == 3 and item[0] == item[2] == "'":
        return [item[1]]
    if ending := item[-1] == "]" and _ENDING.fullmatch(item):
        return [ending[1], *(ending[1] + suffix for suffix in ending[2].split(","))]
    return [item]


def _expression(items: list[str], names: dict[str, _Node], literals: dict[str, _Node]) -> _Node:
    """Take items off the end of the list, up to and including the closing bracket."""
    choices: list[list[_Node]] = [[]]
    while items and (item := items.pop()) != ")":
        if item == "|":
            choices.append([])
        elif item in "?*+":
            choices[-1].append(_Node(item, (choices[-1].pop(),)))
        elif item == "(":
            choices[-1].append(_expression(items, names, literals))
            if not items:
                raise InputError("a pattern opens a bracket that it never closes")
        elif item[0] == "<" and item[-1] == ">":
            choices[-1].append(names[item])
        else:
            choices[-1].append(_either([literals[spelling] for spelling in _spellings(item)]))
    return _either([_join("sequence", choice) for choice in choices])


def _either(nodes: list[_Node]) -> _Node:
    """Single words share one position, which keeps the automaton small."""
    if len(nodes) == 1:
        return nodes[0]
    choices = [choice for node in nodes for choice in (node.children if node.operator == "either" else [node])]
    words = frozenset().union(*(choice.keys for choice in choices))
    longer = [choice for choice in choices if choice.operator != "token"]
    return _join("either", [_Node("token", keys=words), *longer] if words else longer)


def _join(operator: str, nodes: list[_Node]) -> _Node:
    if not nodes:
        raise InputError("a pattern has an empty choice")
    return nodes[0] if len(nodes) == 1 else _Node(operator, tuple(nodes))
