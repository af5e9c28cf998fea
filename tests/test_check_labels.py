"""check_labels on the digits of numbers, whose true label is their parity, and on small made-up tables."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import leadline as ll

NUMBERS = np.random.default_rng(0).permutation(10_000)[:3500]
ALL_DIGITS = pd.DataFrame(NUMBERS[:, None] // [1000, 100, 10, 1] % 10, columns=["a", "b", "c", "last"])
DIGITS, SAMPLE = ALL_DIGITS[500:].reset_index(drop=True), ALL_DIGITS[:500]


def parity(rows):
    return np.where(np.asarray(rows["last"]) % 2, "odd", "even")


TRUSTED = (SAMPLE, parity(SAMPLE))
FIVES = (DIGITS["last"] == 5).to_numpy()
TAMPERED = np.where(FIVES, "even", parity(DIGITS))


def noisy(share, seed):
    wrong = np.random.default_rng(seed).random(len(DIGITS)) < share
    return np.where(wrong ^ (parity(DIGITS) == "odd"), "odd", "even"), wrong


def f1(check, wrong):
    return 2 * wrong[check.suspects].sum() / (wrong.sum() + len(check.suspects))


def uniform(n_rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((n_rows, 3)), columns=["x", "y", "z"])


@pytest.mark.parametrize(("trusted", "kind"), [(parity, "model"), (TRUSTED, "sample")])
def test_multiples_of_five_labelled_even(trusted, kind):
    check = ll.check_labels(DIGITS, TAMPERED, trusted)
    (finding,) = check.findings
    assert (finding.rule.matches(DIGITS) == FIVES).all()
    assert (finding.before, finding.after, finding.rate, check.trusted) == ("odd", "even", 1, kind)
    assert sorted(check.suspects) == list(np.flatnonzero(FIVES))
    assert {(one.label, one.expected, one.finding) for one in check.details} == {("even", "odd", 0)}
    assert [(swap.before, swap.after, swap.n_changed) for swap in check.swaps] == [("odd", "even", FIVES.sum())]


@pytest.mark.parametrize("trusted", [parity, TRUSTED])
def test_a_second_slip_is_a_second_finding(trusted):
    check = ll.check_labels(DIGITS, np.where(DIGITS["last"] == 6, "odd", TAMPERED), trusted)
    found = {(one.after, *DIGITS["last"][one.rule.matches(DIGITS)].unique()) for one in check.findings}
    assert found == {("even", 5), ("odd", 6)}


@pytest.mark.parametrize("trusted", [parity, TRUSTED, None])
@pytest.mark.parametrize("share", [0.05, 0.2])
def test_random_noise_gives_suspects_and_no_finding(trusted, share):
    labels, wrong = noisy(share, 1)
    check = ll.check_labels(DIGITS, labels, trusted)
    assert not check.findings
    assert f1(check, wrong) > 0.95
    assert (np.diff([one.score for one in check.details]) <= 0).all()


def test_a_flipped_region_passes_where_nothing_is_trusted_and_a_note_says_so():
    check = ll.check_labels(DIGITS, TAMPERED)
    assert (check.findings, check.suspects, check.trusted) == ((), [], "nothing")
    assert "flipped throughout cannot be told from the truth" in check.notes[0]


def test_the_errors_of_a_model_fitted_to_the_sample_are_no_findings():
    def run(seed):
        data = uniform(2000, seed)
        board = ((data["x"] * 4).astype(int) + (data["y"] * 4).astype(int)).to_numpy() % 2
        return ll.check_labels(data[200:], board[200:], (data[:200], board[:200]), seed=seed)

    assert sum(bool(run(seed).findings) for seed in range(8)) <= 1


def test_a_trusted_model_gives_the_findings_of_compare():
    labels = np.where(FIVES, "even", noisy(0.05, 2)[0])
    (finding,) = ll.check_labels(DIGITS, labels, parity).findings
    assert (finding,) == ll.compare(parity, labels, DIGITS, anchors=False).findings


@pytest.mark.parametrize("as_function", [False, True])
def test_suspects_in_a_finding_come_first_then_by_the_models_confidence(as_function):
    data = uniform(2000)
    model = LogisticRegression().fit(data, (data["x"] > 0.5).astype(int))
    labels = model.predict(data) ^ ((data["y"] < 0.1).to_numpy() | (np.arange(2000) % 50 == 0))
    check = ll.check_labels(data, labels, model.predict_proba if as_function else model)
    keys = [(one.finding is None, -one.score) for one in check.details]
    assert keys == sorted(keys)
    assert {outside for outside, _ in keys} == {False, True}
    assert [one.score for one in check.details] == pytest.approx(model.predict_proba(data).max(axis=1)[check.suspects])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_labels_by_name_in_any_table(convert):
    sample = SAMPLE.assign(checked=parity(SAMPLE))[["checked", "last", "c", "b", "a"]]
    check = ll.check_labels(convert(DIGITS.assign(label=TAMPERED)), "label", (sample, "checked"))
    assert check == ll.check_labels(DIGITS, TAMPERED, TRUSTED)


def test_arrays():
    check = ll.check_labels(DIGITS.to_numpy(), list(TAMPERED), (SAMPLE.to_numpy(), parity(SAMPLE)))
    assert sorted(check.suspects) == list(np.flatnonzero(FIVES))


def test_many_classes_one_of_them_in_a_single_row():
    data = uniform(4000)
    truth = (data["x"] * 12).astype(int).to_numpy()
    planted = (data["y"] > 0.9).to_numpy()
    labels = np.where(planted, (truth + 5) % 12, truth)[500:]
    labels[np.argmin(planted[500:])] = 99
    check = ll.check_labels(data[500:], labels, (data[:500], truth[:500]))
    assert (check.findings[0].rule.matches(data) != planted).mean() < 0.01
    assert f1(check, labels != truth[500:]) > 0.95
    assert 99 in {one.label for one in check.details}


@pytest.mark.parametrize("kind", ["model", "sample"])
def test_numbers_shifted_in_a_region(kind):
    data = uniform(3500)
    truth = (10 * data["x"] + np.random.default_rng(1).normal(0, 0.2, 3500)).to_numpy()
    planted = (data["y"] < 0.1).to_numpy()[500:]
    trusted = LinearRegression().fit(data, truth) if kind == "model" else (data[:500], truth[:500])
    check = ll.check_labels(data[500:], truth[500:] + 4 * planted, trusted)
    (finding,) = check.findings
    assert (finding.direction, finding.after - finding.before) == ("up", pytest.approx(4, abs=0.3))
    assert f1(check, planted) > 0.95


def test_labels_that_are_wrong_throughout():
    swapped = ll.check_labels(DIGITS, noisy(1, 0)[0], TRUSTED)
    in_cents = ll.check_labels(DIGITS, 100 * (DIGITS["a"] + 0.5), (SAMPLE, SAMPLE["a"] + 0.5))
    for check in (swapped, in_cents):
        assert check.rate > 0.99
    assert "all over the table" in swapped.notes[0]


def test_a_region_in_which_half_of_the_labels_are_flipped():
    wrong = noisy(0.5, 3)[1] & (DIGITS["a"] == 7).to_numpy()
    check = ll.check_labels(DIGITS, np.where(wrong, noisy(1, 0)[0], parity(DIGITS)), TRUSTED)
    assert [(finding.rule.matches(DIGITS) == (DIGITS["a"] == 7)).all() for finding in check.findings] == [True]
    assert sorted(check.suspects) == list(np.flatnonzero(wrong))


def test_wild_numbers_come_first_and_spare_their_neighbours():
    data = uniform(1000)
    labels = 10 * data["x"].to_numpy()
    labels[[7, 400]] = 30, 1e6
    assert ll.check_labels(data, labels, tolerance=5).suspects == [400, 7]


def test_identifiers_gaps_and_dates():
    rng, n_rows = np.random.default_rng(0), 2500
    data = pd.DataFrame(
        {
            "id": [f"row {row}" for row in range(n_rows)],
            "day": pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(rng.integers(366, size=n_rows), "D"),
            "shop": pd.Categorical(rng.choice(["a", "b", "c", "d", "e", None], n_rows)),
            "count": pd.array(rng.choice([1, 2, None], n_rows), "Int64"),
            "rare": np.where(np.arange(n_rows) % 1200 == 600, np.arange(n_rows), np.nan),
            "empty": None,
        }
    )
    truth, planted = (data["day"].dt.month > 6).to_numpy(), data["shop"].isna().to_numpy()
    data.loc[::97, "day"] = pd.NaT
    check = ll.check_labels(data[500:], (truth ^ planted)[500:], (data[:500], truth[:500]))
    assert [str(finding.rule) for finding in check.findings] == ["shop is missing"]
    assert f1(check, planted[500:]) > 0.95


def test_tiny_tables_and_a_single_class():
    data = pd.DataFrame({"x": np.arange(30) / 2})
    assert ll.check_labels(data[:3], [0, 1, 0], lambda rows: np.zeros(len(rows), int)).suspects == [1]
    assert ll.check_labels(data, ["a"] * 30).suspects == []
    assert ll.check_labels(data, ["a"] * 29 + ["b"]).suspects == [29]
    truth = (data["x"] > 7).to_numpy()
    assert ll.check_labels(data[:1], [True], (data, truth)).suspects == [0]


def test_a_table_larger_than_is_searched_or_fitted(monkeypatch):
    monkeypatch.setattr("leadline._compare.trusted_sample.MAX_SEARCHED_ROWS", 1000)
    monkeypatch.setattr("leadline._compare.learner.MAX_FITTED_ROWS", 500)
    monkeypatch.setattr("leadline._compare.learner.BATCH_SIZE", 256)
    check = ll.check_labels(DIGITS, TAMPERED, TRUSTED)
    assert (check.findings[0].n_changed, sorted(check.suspects)) == (FIVES.sum(), list(np.flatnonzero(FIVES)))


def test_an_excluded_column_need_not_be_in_the_sample():
    check = ll.check_labels(DIGITS.assign(copy=TAMPERED), TAMPERED, TRUSTED, exclude="copy")
    assert sorted(check.suspects) == list(np.flatnonzero(FIVES))


@pytest.mark.parametrize(
    ("labels", "trusted", "message"),
    [
        (TAMPERED[1:], None, "one value for each of the data's 3,000 rows"),
        (np.where(FIVES, None, TAMPERED), None, "`labels` has missing"),
        ("lable", None, "names the column 'lable'"),
        (parity, None, "not a model"),
        (TAMPERED, "last", "a model, a .data, labels. pair or None"),
        (TAMPERED, SAMPLE, "a model, a .data, labels. pair or None"),
        (TAMPERED, (SAMPLE, parity(SAMPLE)[1:]), "`trusted` must be one value for each of the trusted sample's 500"),
        (TAMPERED, (SAMPLE, [None, *parity(SAMPLE)[1:]]), "`trusted` has missing"),
        (TAMPERED, (SAMPLE, "label"), "not in the trusted sample"),
        (TAMPERED, (SAMPLE, np.char.upper(parity(SAMPLE))), "name their classes differently"),
        (TAMPERED, (SAMPLE.drop(columns="b"), parity(SAMPLE)), "lacks these columns of the data: 'b'"),
        (TAMPERED, (SAMPLE.astype({"b": str}), parity(SAMPLE)), "'b' holds number values in the data, but text"),
        (TAMPERED, (SAMPLE[:5], parity(SAMPLE)[:5]), "has 5 rows"),
        ([f"class {row % 200}" for row in range(3000)], None, "200 classes"),
    ],
)
def test_bad_input(labels, trusted, message):
    with pytest.raises(ll.InputError, match=message):
        ll.check_labels(DIGITS, labels, trusted)


def test_a_class_with_no_suspect_has_a_rate_of_zero():
    check = ll.check_labels(DIGITS, parity(DIGITS), parity)
    assert (check.rate_of("odd"), check.rate_of("even", "odd")) == (0, 0)


def test_a_wide_table_keeps_room_for_a_category_of_many_values():
    rng = np.random.default_rng(0)
    shops = rng.integers(100, size=1000)
    data = pd.DataFrame(rng.integers(2, size=(1000, 70))).add_prefix("x").assign(shop=[f"s{n}" for n in shops])
    labels = data.x0.to_numpy() ^ (np.arange(1000) < 10)
    assert set(ll.check_labels(data, labels).suspects[:10]) == set(range(10))
