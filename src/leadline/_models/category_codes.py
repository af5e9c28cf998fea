"""Codes a pandas frame's categories as they were coded when a booster was trained.

Both libraries split on a category's position in the training frame's list. A CSV file has no such list, and
a fresh one, in another order or with a category absent, gives wrong predictions and no error.
"""

import json
import re
import sys
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from leadline._errors import ModelError

_OWN_FUNCTION = "Pass a function that gives the columns their training dtypes and then calls the model."


@dataclass(frozen=True)
class LightGBMCoding:
    """LightGBM stores the lists in column order, but not the columns that they belong to."""

    names: list[str]
    levels: list[list[Any]]
    declared: frozenset[int]  # lacks ordered categories, and may have plain integer columns

    @classmethod
    def of(cls, booster: Any, text: str) -> Self:
        listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", text, re.MULTILINE)
        declared = frozenset(map(int, listed[1].split(",") if listed else ()))
        return cls(booster.feature_name(), booster.pandas_categorical or [], declared)

    def __call__(self, batch: Any) -> Any:
        if not _is_frame(batch):
            return batch
        _check_order([str(name).replace(" ", "_") for name in batch.columns], self.names)
        if not self.levels or sum(map(_is_category, batch.dtypes)) == len(self.levels):
            return batch
        import pandas as pd

        coded = batch.copy(deep=False)
        for position, levels in zip(self._positions(batch), self.levels, strict=True):
            coded.isetitem(position, pd.Categorical.from_codes(_codes(batch.iloc[:, position], levels), levels))
        return coded

    def _positions(self, batch: Any) -> list[int]:
        text = {position for position, dtype in enumerate(batch.dtypes) if dtype.kind == "O"}
        for positions in (text, text | self.declared):
            if len(positions) == len(self.levels):
                return sorted(positions)
        raise ModelError(
            f"The LightGBM model was trained with {len(self.levels)} category column(s), and it is not "
            f"clear which of the table's columns they are. {_OWN_FUNCTION}"
        )


@dataclass(frozen=True)
class XGBoostCoding:
    """XGBoost stores the lists from version 3.1 on."""

    names: list[str] | None
    levels: dict[int, list[Any] | None]  # by position; None where the list is lost

    @classmethod
    def of(cls, booster: Any) -> Self:
        positions = [position for position, kind in enumerate(booster.feature_types or ()) if kind == "c"]
        if not positions or booster.feature_names is None:  # without names it was trained on codes
            return cls(booster.feature_names, {})
        trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
        stored = trees.get("gbtree", trees)["model"].get("cats", {}).get("enc")
        return cls(booster.feature_names, {i: _stored_levels(stored[i]) if stored else None for i in positions})

    def __call__(self, batch: Any) -> Any:
        if not self.levels or not _is_frame(batch):
            return batch
        _check_order(list(map(str, batch.columns)), self.names or [])
        if all(_is_category(batch.dtypes.iloc[position]) for position in self.levels):
            return batch
        coded = batch.copy(deep=False)
        for position, levels in self.levels.items():
            coded.isetitem(position, _known_codes(batch.iloc[:, position], levels))
        return coded.to_numpy(dtype=float, na_value=np.nan)


def _stored_levels(stored: dict[str, Any]) -> list[Any] | None:
    if "offsets" not in stored:
        return list(stored["values"])
    if not all(0 <= byte < 128 for byte in stored["values"]):
        return None  # XGBoost measures names in characters and stores bytes, which garbles all but ASCII
    text = bytes(stored["values"]).decode("ascii")
    return [text[start:end] for start, end in pairwise(stored["offsets"])]


def _known_codes(column: Any, levels: list[Any] | None) -> NDArray[np.float64]:
    if not levels:
        raise ModelError(
            f"The XGBoost model does not hold the categories of {column.name!r}: it keeps them only from "
            f"version 3.1 on, and only if their names are ASCII. {_OWN_FUNCTION}"
        )
    codes = _codes(column, levels)
    unseen = column[(codes < 0) & column.notna().to_numpy()].tolist()
    if unseen:
        raise ModelError(f"The XGBoost model was not trained on the category {unseen[0]!r} of {column.name!r}.")
    return np.where(codes < 0, np.nan, codes)


def _codes(column: Any, levels: list[Any]) -> NDArray[np.intp]:
    """Each value's position in `levels`, or -1. A file does not tell the category "1" from 1."""
    known = {str(level): code for code, level in enumerate(levels)}
    known |= {level: code for code, level in enumerate(levels)}
    rows, values = column.factorize()
    codes = [known.get(value, known.get(str(value), known.get(_whole(value), -1))) for value in values]
    found: NDArray[np.intp] = np.array([*codes, -1], dtype=np.intp)[rows]
    return found


def _whole(value: Any) -> str:
    """Integers are read as floats where one is missing."""
    return str(value).removesuffix(".0")


def _check_order(given: list[str], fitted: list[str]) -> None:
    if given != fitted and sorted(given) == sorted(fitted):
        raise ModelError(f"The model takes its columns by position, in the order {fitted}. Reorder the table.")


def _is_frame(batch: Any) -> bool:
    return "pandas" in sys.modules and isinstance(batch, sys.modules["pandas"].DataFrame)


def _is_category(dtype: Any) -> bool:
    return bool(dtype.name == "category")
