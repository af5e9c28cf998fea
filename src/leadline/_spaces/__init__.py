"""What may vary around an input."""

from leadline._spaces.binning import binned, evenly_binned
from leadline._spaces.boundaries import Bisection, find_boundaries, find_movers, tree_boundaries
from leadline._spaces.cuts import Cut, cut_between
from leadline._spaces.extent import Extent
from leadline._spaces.features import Declared
from leadline._spaces.grid import Grid, RowGrid
from leadline._spaces.sources import cells, needs_asking
from leadline._spaces.space import Space
from leadline._spaces.table_space import Demand, TableSpace
from leadline._spaces.ties import find_ties

__all__ = [
    "Bisection",
    "Cut",
    "Declared",
    "Demand",
    "Extent",
    "Grid",
    "RowGrid",
    "Space",
    "TableSpace",
    "binned",
    "cells",
    "cut_between",
    "evenly_binned",
    "find_boundaries",
    "find_movers",
    "find_ties",
    "needs_asking",
    "tree_boundaries",
]
