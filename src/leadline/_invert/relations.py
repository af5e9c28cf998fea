"""Linear comparisons between features, such as `x0 <= x1` or `rent + loan <= 0.4 * income`."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leadline._errors import InputError
from leadline._tables import Array

MAX_LENGTH = 2000
MAX_NUMBER = 1e150  # its product with a feature's value is finite
ROUNDING = 1e-12  # as a share of the terms: 0.1 + 0.2 == 0.3


@dataclass(frozen=True, eq=False)
class Relation:
    """`weights @ row + offset` compared with 0."""

    text: str
    weights: Array
    offset: float
    operator: str  # "<=", "<", "==" or "!="

    @property
    def features(self) -> Array:
        return np.flatnonzero(self.weights)

    def excess(self, matrix: Array) -> Array:
        return np.asarray(matrix[:, self.features] @ self.weights[self.features] + self.offset)

    def holds(self, matrix: Array) -> Array:
        """A missing value meets no relation."""
        excess = self.excess(matrix)
        rounding = ROUNDING * (
            np.abs(matrix[:, self.features]) @ np.abs(self.weights[self.features]) + abs(self.offset)
        )
        exact = len(self.features) <= 2 and not self.offset and set(np.abs(self.weights[self.features])) == {1}
        rounding *= not exact
        tests = {"<=": excess <= rounding, "<": excess < -rounding, "==": np.abs(excess) <= rounding}
        return np.asarray(tests.get(self.operator, np.abs(excess) > rounding))


def parse_relations(text: str, names: Sequence[str]) -> list[Relation]:
    """The text is read as arithmetic, and never run."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"A relation has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    spellings = {spelled: n for n, name in enumerate(names) for spelled in (name, f"`{name.replace('`', '``')}`")}
    known = "|".join(
        map(re.escape, sorted((one for one in spellings if not re.fullmatch(r"[\d.]*", one)), key=len)[::-1])
    )
    feature = re.compile(rf"(?<![\w.`])(?:{known})(?![\w`])")
    if stray := re.search(r"#.*|\b_\d+\b", feature.sub(" ", text)):  # would pass for a comment, or for a feature
        raise InputError(f"{stray[0]!r} is no feature of the data")
    source = feature.sub(lambda found: f"_{spellings[found[0]]}", text)
    try:
        tree = ast.parse(re.sub(r"(?<![<>=!])=(?!=)", "==", source).strip(), mode="eval").body
        parts = tree.values if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And) else [tree]
        with np.errstate(over="ignore", invalid="ignore"):
            return [relation for part in parts for relation in _relations(part, text, len(names))]
    except (SyntaxError, ValueError, RecursionError, OverflowError) as error:
        raise InputError(str(error) if isinstance(error, InputError) else "it is no comparison") from error


def _relations(node: ast.expr, text: str, n_features: int) -> Iterator[Relation]:
    if not isinstance(node, ast.Compare):
        raise InputError("it is no comparison")
    sides = [_linear(side, n_features) for side in (node.left, *node.comparators)]
    forms = {
        ast.LtE: (1, "<="),
        ast.Lt: (1, "<"),
        ast.GtE: (-1, "<="),
        ast.Gt: (-1, "<"),
        ast.Eq: (1, "=="),
        ast.NotEq: (1, "!="),
    }
    for operator, (left, right) in zip(node.ops, pairwise(sides), strict=True):
        if not (np.abs(terms := left - right) <= MAX_NUMBER).all():
            raise InputError(f"its numbers must lie within {MAX_NUMBER:g}")
        if type(operator) not in forms or not terms[:-1].any():
            raise InputError("it must compare sums of features by <, <=, ==, !=, >= or >")
        sign, symbol = forms[type(operator)]
        yield Relation(text, sign * terms[:-1], float(sign * terms[-1]), symbol)


def _linear(node: ast.expr, n_features: int) -> Array:
    """A weight for each feature, then a constant."""
    terms = np.zeros(n_features + 1)
    match node:
        case ast.Constant(value=int() | float() as number):
            terms[-1] = number
            return terms
        case ast.Name(id=name) if re.fullmatch(r"_\d+", name) and int(name[1:]) < n_features:
            terms[int(name[1:])] = 1
            return terms
        case ast.Name(id=name):
            raise InputError(f"{name!r} is no feature of the data")
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return _linear(operand, n_features) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=first, op=operator, right=second):
            left, right = _linear(first, n_features), _linear(second, n_features)
            if isinstance(operator, ast.Add | ast.Sub):
                return left + right if isinstance(operator, ast.Add) else left - right
            if isinstance(operator, ast.Mult) and not (left[:-1].any() and right[:-1].any()):
                return np.asarray(left * right[-1] if left[:-1].any() else right * left[-1])
            if isinstance(operator, ast.Div) and not right[:-1].any() and right[-1]:
                return np.asarray(left / right[-1])
    raise InputError("features may only be added, and multiplied by numbers")
