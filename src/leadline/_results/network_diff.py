"""What changed between two networks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from leadline._report import Block, Chart, Facts, Grid, Note, Series, View, percent
from leadline._results.result import Result
from leadline._results.row import Row

SAME = 1e-4  # a smaller relative change is rounding

_GUIDE = (
    "Similarity is linear CKA of the activations: 1 where layers differ only by the order, sign or rotation of their "
    "units. Weight change is the distance after matching units, as a share of the weights' size. A token's move is "
    "measured against the typical distance between tokens, and a unit's against a typical unit's weights. A unit's "
    "overlap is the share of changed predictions among equally many rows on which it shifted most. Counting is from 0."
)


@dataclass(frozen=True)
class LayerChange:
    name: str
    similarity: float | None  # CKA; None where a layer puts out nothing that varies
    weight_change: float | None  # after matching units; None where the shapes differ
    n_rearranged: int  # units that are matched to another place or sign


@dataclass(frozen=True)
class TokenMove:
    layer: str
    token: int
    distance: float
    group_before: tuple[int, ...]  # the tokens that lie near it
    group_after: tuple[int, ...]
    position: int | None  # where it lines up best with the changed predictions; None for anywhere
    n_rows: int  # that hold it there
    n_changed: int  # of those
    n_tokens: int
    changed_group: bool  # it went from one clear group to another, while most tokens stayed


@dataclass(frozen=True)
class UnitMove:
    layer: str
    unit: int
    unit_after: int  # its match in the second network
    distance: float
    overlap: float | None  # the share of changed predictions among equally many rows on which it shifted most


@dataclass(frozen=True, repr=False, kw_only=True)
class NetworkDiff(Result):
    """Layers go by their names in the first network. Tokens and units that moved most come first."""

    layers: tuple[LayerChange, ...]
    tokens: tuple[TokenMove, ...]
    units: tuple[UnitMove, ...]
    n_rows: int
    n_changed: int
    tolerance: float | None  # for numbers: a smaller shift is no change
    alike_in_shape: bool
    token_word: str
    notes: tuple[str, ...]
    record: Row

    suffixes = (".json", ".html", ".md")

    @property
    def same(self) -> bool:
        """Whether they are one network, up to the order and sign of units."""
        kept = all((layer.weight_change or 0) < SAME and (layer.similarity or 1) > 1 - SAME for layer in self.layers)
        return kept and self.alike_in_shape and not self.n_changed

    @property
    def message(self) -> str:
        if self.same:
            return "They are the same network, up to the order and sign of units."
        if told := [self._story(move) for move in self.tokens if move.changed_group]:
            return " ".join(told[:3])
        moved = [f"{self.token_word} {move.token} of {move.layer}" for move in self.tokens[:1]]
        moved += [f"unit {move.unit} of {move.layer}" for move in self.units[:1]]
        return f"What moved most: {' and '.join(moved)}." if moved else "No single token or unit can be named."

    def _story(self, move: TokenMove) -> str:
        before, after = (self._group(group, move) for group in (move.group_before, move.group_after))
        story = f"{self.token_word.capitalize()} {move.token} moved from the group of {before} to that of {after}."
        if not move.n_changed:
            return story
        where = "" if move.position is None else f" at position {move.position}"
        return (
            f"{story} Of the {move.n_rows:,} rows that hold it{where}, {move.n_changed:,} changed: "
            f"{percent(move.n_changed / self.n_changed)} of all changed predictions."
        )

    def _group(self, group: tuple[int, ...], move: TokenMove) -> str:
        for start, name in enumerate(("even", "odd")):
            alike = range(start, move.n_tokens, 2)[: len(group) + 2]  # more would not change the outcome
            if len(group) > 2 and {*group, move.token} == {*alike, move.token}:
                return f"the {name} {self.token_word}s ({_listed(group)})"
        return _listed(group)

    def _view(self, *, include_rows: bool = False) -> View:
        change = (
            "another class" if self.tolerance is None else f"an output that moved by more than {self.tolerance:.3g}"
        )
        share = f"{self.n_changed:,} of {self.n_rows:,} ({percent(self.n_changed / self.n_rows)})"
        facts = Facts({"Changed predictions": share, "A change is": change})
        blocks = [Note(self.message), facts, *self._tables(), *self._charts(), *map(Note, self.notes)]
        record = {name: str(value) for name, value in self.record.items()}
        return View(
            "What changed in the network", "same" if self.same else "changed", self.same, blocks, record, _GUIDE
        )

    def _tables(self) -> Iterator[Block]:
        layers = [(c.name, _figure(c.similarity), _figure(c.weight_change), str(c.n_rearranged)) for c in self.layers]
        yield Grid("", ("layer", "similarity", "weight change", "units rearranged"), layers, 1, n_brief_columns=4)
        if self.tokens:
            header = ("layer", self.token_word, "was near", "is near", "moved", "position", "rows", "changed")
            yield Grid(f"The {self.token_word}s that moved most", header, list(map(_token_line, self.tokens[:5])), 4)
        if self.units:
            lines = [
                (m.layer, str(m.unit), str(m.unit_after), f"{m.distance:.3f}", percent(m.overlap)) for m in self.units
            ]
            yield Grid("The units that moved most", ("layer", "unit", "matched to", "moved", "overlap"), lines, 1)

    def _charts(self) -> Iterator[Block]:
        figures = np.array([(layer.similarity, layer.weight_change) for layer in self.layers], float)
        series = [
            Series(name, np.flatnonzero(~np.isnan(values)), values[~np.isnan(values)], style="points")
            for name, values in zip(("similarity", "weight change"), figures.T, strict=True)
        ]
        yield Chart("Change by layer", "layer", "", series, x_names=[layer.name for layer in self.layers])
        if self.tokens:
            moves = Series(
                "moved", np.arange(len(self.tokens)), np.array([m.distance for m in self.tokens]), style="points"
            )
            names = [str(move.token) for move in self.tokens]
            yield Chart(f"How far each {self.token_word} moved", self.token_word, "distance", [moves], x_names=names)


def _token_line(move: TokenMove) -> tuple[str, ...]:
    groups, position = map(_listed, (move.group_before, move.group_after)), move.position
    counts = "any" if position is None else str(position), f"{move.n_rows:,}", f"{move.n_changed:,}"
    return move.layer, str(move.token), *groups, f"{move.distance:.3f}", *counts


def _listed(tokens: tuple[int, ...]) -> str:
    return ", ".join(map(str, tokens))


def _figure(number: float | None) -> str:
    return "" if number is None else f"{number:.3f}"
