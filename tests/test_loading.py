import json
import pickle
import sys

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from leadline._errors import InputError, ModelError
from leadline._loading import load_model
from leadline._models.predictor import as_predictor
from leadline._tables.files import read_table

RANDOM = np.random.default_rng(0)
# No list of categories is in sorted order, so a fresh coding would be a wrong one.
TRAIN = pd.DataFrame(
    {
        "the age": RANDOM.integers(18, 90, 400),
        "city": pd.Categorical(RANDOM.choice(["York", "Bonn", "Oslo", None], 400), ["York", "Bonn", "Oslo"]),
        "zone": pd.Categorical(RANDOM.choice([30, 10, 20], 400), [30, 10, 20]),
        "code": pd.Categorical(RANDOM.choice(["7", "5", None], 400), ["7", "5"]),
        "size": pd.Categorical(RANDOM.choice(["small", "big"], 400), ["small", "big"], ordered=True),
    }
)
VOTES = [TRAIN["city"] == "York", TRAIN["zone"] == 10, TRAIN["code"] == "7", TRAIN["size"] == "big"]
LABELS = (sum(VOTES) >= 2).to_numpy().astype(int)
AGES = TRAIN[["the age"]]
CAT = {"iterations": 8, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def through_csv(frame):
    frame.to_csv("rows.csv", index=False)
    return read_table("rows.csv")


def fit_lightgbm(frame=TRAIN):
    return lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1).fit(frame, LABELS)


def new_catboost(kind, **options):
    return getattr(pytest.importorskip("catboost"), f"CatBoost{kind}")(**CAT, **options)


def fit_xgboost(frame=TRAIN):
    return xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1).fit(frame, LABELS)


@pytest.mark.parametrize(
    ("fit", "save", "name"),
    [
        (fit_lightgbm, lambda model, name: model.booster_.save_model(name), "model.txt"),
        (fit_lightgbm, joblib.dump, "model.joblib"),
        (fit_xgboost, lambda model, name: model.save_model(name), "model.json"),
        (fit_xgboost, lambda model, name: model.get_booster().save_model(name), "model.ubj"),
        (fit_xgboost, joblib.dump, "model.joblib"),
    ],
)
def test_categories_from_a_csv_are_coded_as_in_training(fit, save, name):
    model = fit()
    save(model, name)
    predictor = as_predictor(load_model(name, trust=name.endswith("joblib")))
    for rows in (TRAIN, TRAIN[(TRAIN["city"] == "Oslo") & (TRAIN["zone"] == 20)]):
        np.testing.assert_allclose(predictor.probabilities(through_csv(rows)), model.predict_proba(rows))
        assert predictor(through_csv(rows)).tolist() == predictor(rows).tolist() == model.predict(rows).tolist()


def test_lightgbm_categories_that_cannot_be_placed_are_refused():
    frame = AGES.assign(zone=TRAIN["zone"].cat.as_ordered())
    with pytest.raises(ModelError, match="not clear which"):
        as_predictor(fit_lightgbm(frame))(through_csv(frame))


def test_xgboost_categories_that_are_unseen_or_lost_are_refused(tmp_path):
    fit_xgboost().save_model("model.json")
    with pytest.raises(ModelError, match="not trained on the category 'Rome'"):
        as_predictor(load_model("model.json"))(through_csv(TRAIN).assign(city="Rome"))

    older = json.loads((tmp_path / "model.json").read_text())
    del older["learner"]["gradient_booster"]["model"]["cats"]
    (tmp_path / "model.json").write_text(json.dumps(older))
    with pytest.raises(ModelError, match="does not hold the categories of 'city'"):
        as_predictor(load_model("model.json"))(through_csv(TRAIN))

    accented = TRAIN.assign(city=TRAIN["city"].cat.rename_categories({"Bonn": "Köln"}))
    with pytest.raises(ModelError, match="ASCII"):
        as_predictor(fit_xgboost(accented))(through_csv(accented))


def test_xgboost_stops_at_its_best_iteration():
    model = xgboost.XGBRegressor(n_estimators=50, early_stopping_rounds=5, n_jobs=1)
    model.fit(AGES[:200], LABELS[:200], eval_set=[(AGES[200:], LABELS[200:])], verbose=False)
    model.save_model("model.ubj")
    np.testing.assert_array_equal(as_predictor(load_model("model.ubj"))(AGES), model.predict(AGES))


@pytest.mark.parametrize(
    ("kind", "options", "labels"),
    [
        ("Classifier", {}, np.where(LABELS, "good", "bad")),
        ("Classifier", {}, sum(VOTES)),
        ("Regressor", {"loss_function": "Poisson"}, sum(VOTES)),
    ],
)
def test_catboost_file(kind, options, labels):
    model = new_catboost(kind, **options)
    frame = TRAIN[["the age", "zone", "size"]]
    model.fit(frame, labels, cat_features=["zone", "size"]).save_model("model.bin")
    predictor = as_predictor(load_model("model.bin"))
    assert predictor.columns == tuple(frame)
    assert predictor(through_csv(frame)).tolist() == model.predict(frame).ravel().tolist()


def test_skops_lists_the_types_that_it_does_not_trust():
    skops.io.dump(LogisticRegression().fit(AGES, LABELS), "linear.skops")
    assert isinstance(load_model("linear.skops"), LogisticRegression)
    skops.io.dump(DecisionTreeClassifier().fit(AGES, LABELS), "tree.skops")
    with pytest.raises(InputError, match=r"sklearn\.tree\._tree\.Tree.*--trust"):
        load_model("tree.skops")
    assert isinstance(load_model("tree.skops", trust=True), DecisionTreeClassifier)


class LeavesATrace:
    def __reduce__(self):
        return print, ("loaded",)


@pytest.mark.parametrize("name", ["model.pkl", "model.skops", "model.json", "model"])
@pytest.mark.parametrize("how", [0, 2, 5, "zlib", "gzip", "bz2", "xz", "lzma"])
def test_a_pickle_needs_trust_whatever_its_name(tmp_path, capsys, name, how):
    if isinstance(how, int):
        (tmp_path / name).write_bytes(pickle.dumps(LeavesATrace(), protocol=how))
    else:
        joblib.dump(LeavesATrace(), name, compress=(how, 3))
    with pytest.raises(InputError, match=r"pickle.*--trust"):
        load_model(name)
    assert capsys.readouterr().out == ""
    load_model(name, trust=True)
    assert capsys.readouterr().out == "loaded\n"


@pytest.mark.parametrize("share", [0, 0.5, 0.998])
@pytest.mark.parametrize("name", ["model.txt", "model.json", "model.cbm", "model.skops", "model.pkl"])
def test_a_file_that_is_cut_short(tmp_path, name, share):
    {
        "model.txt": lambda: fit_lightgbm().booster_.save_model(name),
        "model.json": lambda: fit_xgboost().save_model(name),
        "model.cbm": lambda: new_catboost("Classifier").fit(AGES, LABELS).save_model(name),
        "model.skops": lambda: skops.io.dump(LogisticRegression(), name),
        "model.pkl": lambda: joblib.dump(LogisticRegression(), name),
    }[name]()
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match=name):
        load_model(name, trust=True)


def test_a_missing_library_names_its_install_command(monkeypatch):
    fit_xgboost().save_model("model.json")
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match="pip install xgboost"):
        load_model("model.json")


def test_code_is_named_by_module_or_file(tmp_path):
    (tmp_path / "loan_rules.py").write_text("class Bank:\n    limit = 7\n")
    (tmp_path / "my code").mkdir()
    (tmp_path / "my code" / "loan_neighbour.py").write_text("limit = 8\n")
    (tmp_path / "my code" / "json.py").write_text("from loan_neighbour import limit\n")
    assert load_model("loan_rules:Bank.limit") == 7
    assert load_model("my code/json.py:limit") == 8
    assert sys.modules["json"] is json


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.skops", "Cannot read the model absent.skops"),
        ("absent:model", "No module named 'absent'"),
        ("absent.py:model", "Cannot import absent.py"),
        ("math:model", "nothing named 'model'"),
        ("broken.py", "as in broken.py:model"),
        ("broken.py:model", "ZeroDivisionError"),
        ("rows.csv", "not a model"),
    ],
)
def test_a_bad_source_is_named(tmp_path, source, message):
    (tmp_path / "broken.py").write_text("1 / 0\n")
    (tmp_path / "rows.csv").write_text("city,age\nBonn,3\n")
    with pytest.raises(InputError, match=message):
        load_model(source)
