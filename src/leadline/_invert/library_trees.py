"""The trees of scikit-learn, LightGBM and XGBoost, as splits on the float64 columns that the estimator is given."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leadline._invert.encoding import UnreadableError, booster_of, kind_of
from leadline._invert.plain_trees import LEAF, Tree, cuts_between, floor_to
from leadline._tables import Array

LIGHTGBM_ZERO = float(np.float32(1e-35))  # it reads anything this small as 0
SKLEARN_LINKS = {"IdentityLink": "identity", "LogLink": "log", "LogitLink": "logit", "MultinomialLogit": "softmax"}
LIGHTGBM_LINKS = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "log": "poisson gamma tweedie",
    "logit": "binary cross_entropy",
    "softmax": "multiclass",
}
XGBOOST_LINKS = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror reg:quantileerror "
    "rank:pairwise rank:ndcg rank:map",
    "log": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "logit": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
}


@dataclass(frozen=True, eq=False)
class Ensemble:
    trees: Sequence[Tree]
    base: Array
    link: Any
    dtype: type[np.floating[Any]] = np.float64  # in which it adds up


def read_ensemble(estimator: Any, batch: Any) -> Ensemble:
    """`batch` is a row as the estimator gets it, since its type can change how a library reads numbers."""
    library, _, name = kind_of(estimator).partition(".")
    if library != "sklearn":
        return (_lightgbm if library == "lightgbm" else _xgboost)(estimator, batch)
    match name.removesuffix("Classifier").removesuffix("Regressor"):
        case "DecisionTree" | "ExtraTree":
            return _averaged([estimator])
        case "RandomForest" | "ExtraTrees":
            return _averaged(estimator.estimators_)
        case "GradientBoosting":
            return _boosted(estimator)
        case "HistGradientBoosting":
            return _histogram_boosted(estimator)
    raise UnreadableError


def _averaged(estimators: Sequence[Any]) -> Ensemble:
    values = [one.tree_.value.reshape(one.tree_.node_count, -1) / len(estimators) for one in estimators]
    return Ensemble(list(map(_sklearn_tree, estimators, values, strict=True)), np.zeros(values[0].shape[1]), "identity")


def _boosted(model: Any) -> Ensemble:
    if model.init not in (None, "zero"):
        raise UnreadableError
    link, width = type(model._loss.link).__name__, model.estimators_.shape[1]
    factor = 2 if link == "HalfLogitLink" else 1
    trees = [
        _sklearn_tree(one, _spread(factor * model.learning_rate * one.tree_.value.ravel(), score, width))
        for (_, score), one in np.ndenumerate(model.estimators_)
    ]
    base = factor * model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    return Ensemble(trees, base, SKLEARN_LINKS[link.removeprefix("Half")])


def _sklearn_tree(estimator: Any, value: Array) -> Tree:
    tree = estimator.tree_
    feature, threshold = np.where(tree.children_left < 0, LEAF, tree.feature), _before_float32(tree.threshold)
    return Tree(feature, threshold, {}, tree.missing_go_to_left > 0, tree.children_left, tree.children_right, value)


def _histogram_boosted(model: Any) -> Ensemble:
    """Its own encoder has turned unknown categories into missing values."""
    trees, width = [], model.n_trees_per_iteration_
    for score, predictor in (pair for stage in model._predictors for pair in enumerate(stage)):
        nodes = predictor.nodes
        feature = np.where(nodes["is_leaf"], LEAF, nodes["feature_idx"].astype(np.intp))
        bitsets = predictor.raw_left_cat_bitsets
        cuts = {
            node: _code_cuts(_set_bits(bitsets[nodes["bitset_idx"][node]]), go_left=True)
            for node in np.flatnonzero((nodes["is_categorical"] > 0) & (feature != LEAF)).tolist()
        }
        left, right, value = nodes["left"].astype(np.intp), nodes["right"].astype(np.intp), nodes["value"]
        missing_left = nodes["missing_go_to_left"] > 0
        trees.append(
            Tree(feature, nodes["num_threshold"], cuts, missing_left, left, right, _spread(value, score, width))
        )
    return Ensemble(trees, model._baseline_prediction.ravel(), SKLEARN_LINKS[type(model._loss.link).__name__])


def _lightgbm(estimator: Any, batch: Any) -> Ensemble:
    booster = booster_of(estimator)
    text = booster.model_to_string().partition("\nend of trees")[0]  # as far as the best iteration
    head, *blocks = (dict(line.partition("=")[::2] for line in part.splitlines()) for part in text.split("\nTree="))
    objective, *settings = head.get("objective", "custom").split()
    if "sqrt" in settings or booster.params.get("pred_early_stop") or not blocks:
        raise UnreadableError
    width = int(head["num_tree_per_iteration"])
    factor = next((float(one.removeprefix("sigmoid:")) for one in settings if one.startswith("sigmoid:")), 1.0)
    factor /= len(blocks) // width if "average_output" in head else 1
    kinds = "biu" if booster is not estimator else "biuO"  # the estimator first turns objects into float64
    narrowed = not isinstance(batch, pd.DataFrame) and getattr(getattr(batch, "dtype", None), "kind", "f") in kinds
    trees = [_lightgbm_tree(block, narrowed=narrowed) for block in blocks]
    trees = [replace(one, value=_spread(factor * one.value, n % width, width)) for n, one in enumerate(trees)]
    return Ensemble(trees, np.zeros(width), _link(LIGHTGBM_LINKS, objective))


def _lightgbm_tree(block: dict[str, str], *, narrowed: bool) -> Tree:
    """Its leaves are numbered apart from its splits, and here follow them."""

    def field(name: str, dtype: Any = np.intp) -> Array:
        return np.array(block.get(name, "").split(), dtype)

    def padded(by_split: Array, fill: Any = 0) -> Array:
        return np.concatenate([by_split, np.full(len(values), fill, by_split.dtype)])

    if block.get("is_linear", "0") != "0":
        raise UnreadableError
    values, flags, stated = field("leaf_value", float), field("decision_type"), field("threshold", float)
    categorical, default_left, missing_type = flags & 1 > 0, flags & 2 > 0, flags >> 2 & 3
    tiny = np.where(stated < 0, np.nextafter(-LIGHTGBM_ZERO, -1), LIGHTGBM_ZERO)
    threshold = np.where(np.abs(stated) <= LIGHTGBM_ZERO, tiny, stated)
    missing_left = np.where(missing_type == 0, stated >= 0, default_left) & ~categorical
    words, ends = field("cat_threshold", np.uint32), field("cat_boundaries")
    cuts = {
        node: _code_cuts(
            _set_bits(words[ends[int(stated[node])] : ends[int(stated[node]) + 1]]), go_left=True, least=-1
        )
        for node in np.flatnonzero(categorical).tolist()
    }
    left, right = (
        padded(np.where(one < 0, len(flags) + ~one, one)) for one in map(field, ("left_child", "right_child"))
    )
    threshold = padded(_before_float32(threshold) if narrowed else threshold)
    value = np.concatenate([np.zeros(len(flags)), values])
    tree = Tree(padded(field("split_feature"), LEAF), threshold, cuts, padded(missing_left), left, right, value)
    return _as_missing(tree, np.flatnonzero((missing_type == 1) & ~categorical), -LIGHTGBM_ZERO, LIGHTGBM_ZERO)


def _xgboost(estimator: Any, batch: Any) -> Ensemble:
    import xgboost

    booster = booster_of(estimator)
    learner = json.loads(booster.save_raw("json"))["learner"]
    link, outer = _link(XGBOOST_LINKS, learner["objective"]["name"]), learner["gradient_booster"]
    if outer["name"] == "gblinear":
        raise UnreadableError
    model, width = outer["model"], max(int(learner["learner_model_param"]["num_class"]), 1)
    best = None if booster is estimator else booster.attr("best_iteration")  # a bare booster uses all its trees
    rounds = booster.num_boosted_rounds() if best is None else int(best) + 1
    weights = model.get("weight_drop") or [1] * len(model["trees"])
    parts = zip(model["trees"][: model["iteration_indptr"][rounds]], model["tree_info"], weights, strict=False)
    trees = [_xgboost_tree(tree, score, width, weight) for tree, score, weight in parts]
    for low, high in _xgboost_gaps(getattr(estimator, "missing", None), batch):
        trees = [_as_missing(tree, np.flatnonzero(tree.feature != LEAF), low, high) for tree in trees]
    # How the intercept is stored depends on the objective and the version, so it is measured.
    blank = np.full((1, booster.num_features()), np.nan)
    margin = booster.predict(
        xgboost.DMatrix(blank), output_margin=True, validate_features=False, iteration_range=(0, rounds)
    )
    base = margin.ravel().astype(float) - sum(tree.value[tree.leaves(blank)[0]] for tree in trees)
    return Ensemble(trees, base, link, np.float32)


def _xgboost_tree(tree: dict[str, Any], score: int, width: int, weight: float) -> Tree:
    """It sends left what is below the threshold, and the categories that are not listed."""
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise UnreadableError
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    stated = np.array(tree["split_conditions"], np.float32)  # at a leaf, its value
    listed = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    cuts = {
        node: _before_float32(_code_cuts(np.array(tree["categories"][start : start + size]), go_left=False))
        for node, start, size in listed
        if left[node] >= 0
    }
    threshold = _before_float32(np.nextafter(stated.astype(float), -np.inf))
    feature, value = np.where(left < 0, LEAF, tree["split_indices"]), np.where(left < 0, stated.astype(float), 0)
    missing_left = np.array(tree["default_left"], bool)
    return Tree(feature, threshold, cuts, missing_left, left, right, _spread(weight * value, score, width))


def _xgboost_gaps(missing: float | None, batch: Any) -> Iterable[tuple[float, float]]:
    """The ranges of numbers that it takes for missing."""
    if sparse.issparse(batch):
        yield 0.0, 0.0
    if missing is not None and np.isfinite(missing):
        held = float(np.float32(missing))
        below, high = _before_float32(np.array([np.nextafter(held, -np.inf), held]))
        yield np.nextafter(below, np.inf), high


def _as_missing(tree: Tree, nodes: Array, low: float, high: float) -> Tree:
    """At these nodes, the numbers from `low` to `high` go where missing ones do."""
    cuts = dict(tree.cuts)
    for node in nodes.tolist():
        tops = np.unique([*tree.cuts_of(node), np.nextafter(low, -np.inf), high, np.inf])
        cuts[node] = cuts_between(tops, tree.goes_left(node, np.where((low <= tops) & (tops <= high), np.nan, tops)))
    return replace(tree, cuts=cuts)


def _before_float32(thresholds: Array) -> Array:
    """The greatest float64 that is still at most the threshold once it is rounded to float32."""
    below = floor_to(thresholds, np.float32)
    with np.errstate(over="ignore"):
        middle = below / 2 + np.nextafter(below.astype(np.float32), np.inf).astype(float) / 2
        return np.asarray(np.where(middle.astype(np.float32) <= thresholds, middle, np.nextafter(middle, -np.inf)))


def _code_cuts(codes: Array, *, go_left: bool, least: int = 0) -> Array:
    """A number is cut down to a whole code. With `least` -1, those just below 0 become 0 too."""
    tops = np.union1d(codes - 1, codes)
    edges = np.where((tops < 0) & (least < 0), least, np.nextafter(tops + 1.0, -np.inf))
    return cuts_between(np.append(edges, np.inf), np.append(np.isin(tops, codes), False) == go_left)


def _set_bits(words: Array) -> Array:
    return np.flatnonzero(words[:, None] >> np.arange(32, dtype=np.uint32) & 1)


def _spread(values: Array, score: int, width: int) -> Array:
    return np.outer(values, np.arange(width) == score)


def _link(links: dict[str, str], objective: str) -> str:
    for link, objectives in links.items():
        if objective in objectives.split():
            return link
    raise UnreadableError
