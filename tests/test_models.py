import pickle
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, naive_bayes
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from leadline._errors import InputError, ModelError
from leadline._models.cutoff import with_cutoff
from leadline._models.predictor import as_predictor

X = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
TWO = (X["a"] > 0.5).to_numpy().astype(int)
THREE = TWO + (X["b"] > 0.5).to_numpy()
LGB = {"n_estimators": 8, "verbose": -1, "n_jobs": 1}
XGB = {"n_estimators": 8, "n_jobs": 1}
CAT = {"iterations": 8, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
CLASSIFIERS = {
    "pipeline": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "lightgbm": lambda: lightgbm.LGBMClassifier(**LGB),
    "xgboost": lambda: xgboost.XGBClassifier(**XGB),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostClassifier(**CAT),
}
REGRESSORS = {
    "pipeline": lambda: make_pipeline(StandardScaler(), LinearRegression()),
    "lightgbm": lambda: lightgbm.LGBMRegressor(**LGB),
    "xgboost": lambda: xgboost.XGBRegressor(**XGB),
    "catboost": lambda: pytest.importorskip("catboost").CatBoostRegressor(**CAT),
}


def first_column(rows):
    return np.asarray(rows)[:, 0]


@pytest.mark.parametrize("labels", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("library", CLASSIFIERS)
def test_classifiers_describe_themselves(library, labels):
    model = CLASSIFIERS[library]().fit(X, labels)
    predictor = pickle.loads(pickle.dumps(as_predictor(model)))
    assert (predictor.kind, predictor.columns, predictor.n_columns) == ("class", ("a", "b"), 2)
    assert predictor.classes == tuple(np.unique(labels))
    assert predictor(X).tolist() == model.predict(X).ravel().tolist()
    np.testing.assert_allclose(predictor.probabilities(X), model.predict_proba(X))


@pytest.mark.parametrize("library", REGRESSORS)
def test_regressors_fitted_on_arrays_have_no_names(library):
    model = REGRESSORS[library]().fit(X.to_numpy(), THREE)
    predictor = as_predictor(model)
    assert (predictor.kind, predictor.classes, predictor.probabilities) == ("number", None, None)
    assert (predictor.columns, predictor.n_columns) == (None, 2)
    np.testing.assert_array_equal(predictor(X.to_numpy()), model.predict(X.to_numpy()))


@pytest.mark.parametrize("library", CLASSIFIERS)
def test_an_unfitted_model_is_refused(library):
    with pytest.raises(InputError, match="is not fitted"):
        as_predictor(CLASSIFIERS[library]())


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (lightgbm.LGBMClassifier(**LGB), TWO),
        (lightgbm.LGBMClassifier(**LGB), THREE),
        (xgboost.XGBClassifier(**XGB), TWO),
        (xgboost.XGBClassifier(**XGB), THREE),
        (xgboost.XGBClassifier(**XGB, objective="multi:softmax"), THREE),
        pytest.param(
            xgboost.XGBClassifier(**XGB, booster="gblinear"),
            TWO,
            marks=pytest.mark.filterwarnings("ignore:.*`booster=gblinear` is deprecated"),
        ),
    ],
)
def test_a_bare_booster_predicts_classes(model, labels):
    model.fit(X, labels)
    predictor = as_predictor(model.get_booster() if hasattr(model, "get_booster") else model.booster_)
    assert predictor.classes == tuple(np.unique(labels))
    assert predictor(X).tolist() == predictor(X.to_numpy()).tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(predictor.probabilities(X), model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("objective", ["binary:logitraw", "binary:hinge"])
def test_xgboost_objectives_that_give_no_probability(objective):
    booster = xgboost.train({"objective": objective, "nthread": 1}, xgboost.DMatrix(X, TWO), 8)
    assert as_predictor(booster)(X).tolist() == (booster.predict(xgboost.DMatrix(X)) > 0).tolist()


def test_a_bare_catboost_predicts_classes():
    catboost = pytest.importorskip("catboost")
    labels = np.where(TWO, "good", "bad")
    predictor = as_predictor(catboost.CatBoost({**CAT, "loss_function": "Logloss"}).fit(X, labels))
    assert predictor.classes == ("bad", "good")
    assert (predictor(X) == labels).mean() > 0.95


def test_lightgbm_does_not_get_columns_in_another_order():
    predictor = as_predictor(lightgbm.LGBMClassifier(**LGB).fit(X, TWO))
    with pytest.raises(ModelError, match="by position"):
        predictor(X[["b", "a"]])


def test_other_kinds_of_model():
    assert as_predictor(first_column).kind is None
    assert as_predictor(ensemble.IsolationForest(n_estimators=2).fit(X)).kind == "class"
    with pytest.raises(InputError, match="several outputs"):
        as_predictor(DecisionTreeClassifier().fit(X, np.column_stack([TWO, THREE])))
    with pytest.raises(InputError, match="fitted instance"):
        as_predictor(LogisticRegression)
    with pytest.raises(InputError, match="not str"):
        as_predictor("model.skops")


def test_no_optional_library_is_imported():
    code = (
        "import sys; from leadline._models.cutoff import with_cutoff; with_cutoff(len, 0.5);"
        "print({'lightgbm', 'xgboost', 'catboost', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_cutoff_on_named_classes():
    model = LogisticRegression().fit(X, np.where(TWO, "good", "bad"))
    decide = pickle.loads(pickle.dumps(with_cutoff(model, 0.12, positive="bad")))
    assert decide(X).tolist() == np.where(model.predict_proba(X)[:, 0] >= 0.12, "bad", "good").tolist()
    assert (decide.decision, decide.columns) == ("P(bad) >= 0.12", ("a", "b"))


@pytest.mark.parametrize(
    ("labels", "positive", "named"),
    [(TWO, None, "1"), (TWO, "0", "0"), (TWO * 1.0, "1", "1.0"), (TWO == 1, "true", "True")],
)
def test_positive_may_be_text(labels, positive, named):
    decide = with_cutoff(LogisticRegression().fit(X, labels), 0.3, positive=positive)
    assert decide.decision == f"P({named}) >= 0.3"
    assert decide(X).dtype == labels.dtype


@pytest.mark.parametrize(
    ("scores", "positive", "expected"),
    [
        ([0.1, 0.2, 0.9], None, [0, 1, 1]),
        ([[0.1], [0.2], [0.9]], "1", [0, 1, 1]),
        ([0.1, 0.2, 0.9], 0, [0, 0, 1]),
        ([-3, 0, 40], "alarm", ["not alarm", "not alarm", "alarm"]),
        ([[0.9, 0.1], [0.8, 0.2]], None, [0, 1]),
        ([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4], [0.4, 0.1, 0.5]], "1", [1, 0, 2]),
    ],
)
def test_cutoff_on_a_function(scores, positive, expected):
    assert with_cutoff(np.asarray, 0.2, positive=positive)(scores).tolist() == expected


@pytest.mark.parametrize(
    ("scores", "positive", "message"),
    [
        ([0.1, np.nan], None, "NaN for 1 of 2"),
        ([[0.1, 0.9], [np.nan, 0.5]], None, "NaN for 1 of 2"),
        ([0.1, None], None, "NaN for 1 of 2"),
        (["yes", "no"], None, "needs scores"),
        (0.5, None, "shape"),
        ([[0.1, 0.9]], "bad", "classes are 0 to 1"),
        ([-3, 4], 0, "not probabilities"),
    ],
)
def test_bad_scores_never_become_classes(scores, positive, message):
    with pytest.raises(ModelError, match=message):
        with_cutoff(np.asarray, 0.2, positive=positive)(scores)


@pytest.mark.parametrize(
    ("model", "labels", "cutoff", "positive", "message"),
    [
        (LogisticRegression(), TWO, 12, None, "between 0 and 1"),
        (LogisticRegression(), TWO, float("nan"), None, "finite number"),
        (LogisticRegression(), TWO, 0.1, "bad", r"classes are \[0, 1\]"),
        (LogisticRegression(), THREE, 0.1, None, "which one is positive"),
        (LinearSVC(), TWO, 0.1, None, "decision_function"),
    ],
)
def test_a_bad_cutoff_is_refused(model, labels, cutoff, positive, message):
    with pytest.raises(InputError, match=message):
        with_cutoff(model.fit(X, labels), cutoff, positive=positive)


class Contrary(LogisticRegression):
    def predict(self, rows):
        return 1 - super().predict(rows)


class Blurred(naive_bayes.GaussianNB):
    def predict_proba(self, rows):
        return super().predict_proba(rows)[:, ::-1]


SCORED = CLASSIFIERS | {
    "search": lambda: GridSearchCV(CLASSIFIERS["pipeline"](), {"logisticregression__alpha": [1, 2]}, cv=2),
    "lightgbm in a pipeline": lambda: make_pipeline(CLASSIFIERS["lightgbm"]()),
    "svm": LinearSVC,
    "ridge": RidgeClassifier,
    "sgd": lambda: SGDClassifier(loss="modified_huber", random_state=0),
    "discriminant": LinearDiscriminantAnalysis,
    "tree": lambda: DecisionTreeClassifier(max_depth=2),
    "forest": lambda: ensemble.RandomForestClassifier(4, random_state=0),
    "bagging": lambda: ensemble.BaggingClassifier(n_estimators=4, random_state=0),
    "adaboost": lambda: ensemble.AdaBoostClassifier(n_estimators=4, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=4, random_state=0),
    "histogram boosting": lambda: ensemble.HistGradientBoostingClassifier(max_iter=4),
    "soft vote": lambda: ensemble.VotingClassifier([("a", LogisticRegression()), ("b", SHALLOW)], voting="soft"),
    "calibrated": lambda: CalibratedClassifierCV(LinearSVC(), cv=2),
    "bayes": naive_bayes.MultinomialNB,
    "complement bayes": naive_bayes.ComplementNB,
    "network": lambda: MLPClassifier((4,), tol=1, n_iter_no_change=3, random_state=0),
}
SHALLOW = DecisionTreeClassifier(max_depth=1)
OTHER_ROWS = pd.DataFrame(np.random.default_rng(1).integers(0, 11, (500, 2)) / 10, columns=["a", "b"])


def assert_scores_decide(predictor, rows=OTHER_ROWS):
    scores = predictor.scores(rows)
    assert scores.shape == (len(rows), len(predictor.classes))
    assert np.array(predictor.classes)[scores.argmax(axis=1)].tolist() == list(predictor(rows))


@pytest.mark.parametrize("name", SCORED)
@pytest.mark.parametrize("labels", [TWO, THREE], ids=["two", "three"])
def test_the_largest_score_is_the_prediction(name, labels):
    assert_scores_decide(as_predictor(SCORED[name]().fit(X, labels)))


@pytest.mark.parametrize("name", ["svm", "boosting", "histogram boosting", "tree", "bayes", "lightgbm", "xgboost"])
def test_scores_break_a_tie_as_predict_does(name):
    rows = pd.DataFrame(np.zeros((40, 2)), columns=["a", "b"])
    assert_scores_decide(as_predictor(SCORED[name]().fit(rows, [0, 1] * 20)), rows)


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        Contrary(),
        Blurred(),
        make_pipeline(Contrary()),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.1),
        ensemble.VotingClassifier([("a", LogisticRegression()), ("b", SHALLOW)]),
        DecisionTreeRegressor(),
        xgboost.XGBClassifier(objective="binary:logitraw", **XGB),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_that_decides_in_its_own_way_has_no_scores(model):
    assert as_predictor(model.fit(X, TWO)).scores is None


def test_several_labels_or_a_moved_threshold_leave_no_scores():
    assert as_predictor(RidgeClassifier().fit(X, np.column_stack([TWO, THREE == 1]))).scores is None
    model = CLASSIFIERS["catboost"]().fit(X, TWO)
    model.set_probability_threshold(0.1)
    assert as_predictor(model).scores is None


@pytest.mark.parametrize("cutoff", [0, 0.25, 0.5, 1])
@pytest.mark.parametrize("positive", [0, 1, 2])
def test_the_scores_of_a_cutoff_give_its_own_decision(cutoff, positive):
    assert_scores_decide(with_cutoff(SCORED["forest"]().fit(X, THREE), cutoff, positive=positive))
