import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from support import Recorded

import leadline as ll

DATA = np.random.default_rng(0).normal(size=(200, 40))
SENSORS = np.random.default_rng(1).normal(size=(200, 3, 40))
HIGH = np.full(40, 3.0)
FRAME = pd.DataFrame(DATA).add_prefix("t")


def windows(anchor):
    assert anchor.certified
    return {(condition.channel, condition.span) for condition in anchor.rule.conditions}


def high_at_25(batch):
    return np.asarray(batch)[:, 25] > 2


def interpolated(series, *hidden):
    space = ll.TimeSeriesExplainer(len, window=2, fill="interpolate")._space(series)
    return space.change(np.isin(np.arange(len(space)), hidden)[None], None)[0].tolist()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("start", "stop", "expected"), [(10, 15, [10]), (13, 22, [10, 15, 20]), (39, 40, [35])])
def test_a_planted_window_is_found(start, stop, expected, seed):
    explainer = ll.TimeSeriesExplainer(lambda batch: batch[:, start:stop].min(axis=1) > 2, DATA, window=5, seed=seed)
    assert windows(explainer.explain(HIGH)) == {(0, (first, first + 5)) for first in expected}


@pytest.mark.parametrize("channels", [None, "last"])
def test_a_window_is_found_in_its_channel(channels):
    axis = 2 if channels else 1
    data = np.moveaxis(SENSORS, 1, axis).astype(np.float32)
    model = Recorded(lambda batch: batch.take(1, axis)[:, 18:23].min(axis=1) > 2)
    anchor = ll.TimeSeriesExplainer(model, data, window=10, channels=channels).explain(np.full(data.shape[1:], 3.0))
    assert set(map(str, anchor.rule.conditions)) == {"channel 1 at steps 10 to 19", "channel 1 at steps 20 to 29"}
    assert windows(anchor) == {(1, (10, 20)), (1, (20, 30))}
    assert {(batch.dtype, batch.shape[1:]) for batch in model.batches} == {(data.dtype, data.shape[1:])}


@pytest.mark.parametrize("names", [None, ["a", "b", "c"]])
def test_a_frame_of_channels_is_matched_by_name(names):
    series = pd.DataFrame({"a": -HIGH, "b": -HIGH, "c": HIGH})
    explainer = ll.TimeSeriesExplainer(lambda batch: batch[:, 2, 25] > 2, SENSORS, window=10, channel_names=names)
    anchor = explainer.explain(series[["c", "a", "b"]] if names else series)
    assert str(anchor.rule) == "c at steps 20 to 29"
    assert anchor.subject.shown.channels == ("a", "b", "c")


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME.astype("float32"),
        FRAME.astype("Float64"),
        FRAME.astype({"t3": int}),
        pl.from_pandas(FRAME.astype({"t3": int})),
        pa.table(FRAME),
    ],
)
def test_the_model_gets_frames_like_the_data(data):
    model = Recorded(high_at_25)
    explainer = ll.TimeSeriesExplainer(model, data, window=10)
    row = pd.Series(np.where(np.arange(40) == 25, 3.0, 0.0), FRAME.columns)
    for series in (row.to_numpy(), row.tolist(), row[::-1], row.to_frame().T, row.to_frame()):
        assert windows(explainer.explain(series)) == {(0, (20, 30))}
    for batch in model.batches:
        assert type(batch) is type(data)
        assert batch.dtypes.equals(data.dtypes) if isinstance(data, pd.DataFrame) else batch.schema == data.schema
    assert [anchor.prediction for anchor in explainer.explain_many(data[:2])] == high_at_25(DATA[:2]).tolist()


def test_a_torch_model_gets_tensors():
    torch = pytest.importorskip("torch")
    explainer = ll.TimeSeriesExplainer(lambda batch: batch.select(1, 25).gt(2), torch.tensor(DATA), window=10)
    assert windows(explainer.explain(HIGH)) == {(0, (20, 30))}


def test_hidden_windows_come_from_one_reference_drawn_evenly():
    space = ll.TimeSeriesExplainer(len, np.arange(1, 4).repeat(5).reshape(3, 5), window=2)._space([0] * 5)
    batch = space.change(np.tile([True, False, True], (3000, 1)), np.random.default_rng(0))
    assert (batch == batch[:, :1] * [1, 1, 0, 0, 1]).all()
    assert np.bincount(batch[:, 0])[1:] == pytest.approx([1000] * 3, abs=100)
    assert str(space.unit(2)) == "step 4"


def test_a_window_is_inert_exactly_if_all_references_share_it():
    data = np.tile([0, 0, np.nan, 1, 2, 2], (50, 1))
    data[49, 5] = 3
    assert ll.TimeSeriesExplainer(len, data, window=2)._space(data[0]).inert().tolist() == [True, True, False]


def test_a_line_spans_each_hidden_stretch():
    series = [9, 0, 7, 7, 7, 7, 5, 6]
    assert interpolated(series) == series
    assert interpolated(series, 1, 2) == [9, 0, 1, 2, 3, 4, 5, 6]
    assert interpolated(series, 0, 3) == [7] * 8
    assert interpolated(series, 0, 1, 2, 3) == [6] * 8
    assert interpolated([0, np.nan, 9, np.nan, 4, 4], 1) == pytest.approx([0, np.nan, 2, 3, 4, 4], nan_ok=True)


def test_interpolation_finds_a_spike_without_data():
    series = pd.Series(np.where(np.arange(40) == 25, 3.0, 0.0), pd.date_range("2020-01-01", periods=40))
    explainer = ll.TimeSeriesExplainer(lambda batch: batch.max(axis=1) > 2, window=10, fill="interpolate")
    assert windows(explainer.explain(series)) == {(0, (20, 30))}


@pytest.mark.parametrize("series", [[0.1] * 40, [5], [np.nan] * 3])
def test_a_line_changes_nothing_in_a_flat_series(series):
    explainer = ll.TimeSeriesExplainer(lambda batch: batch[:, 0] > 0, fill="interpolate")
    assert explainer.explain(series).status is ll.Status.UNCHANGED


def test_one_step():
    assert str(ll.TimeSeriesExplainer(lambda batch: batch[:, 0] > 2, DATA[:, :1]).explain([3]).rule) == "step 0"


@pytest.mark.parametrize("fill", ["reference", "interpolate"])
@pytest.mark.parametrize("gap", [np.nan, None])
def test_a_gap_can_be_the_reason(fill, gap):
    series = [*DATA[0, :12], gap, *DATA[0, 13:]]
    explainer = ll.TimeSeriesExplainer(lambda batch: np.isnan(batch).any(axis=1), DATA, window=10, fill=fill)
    anchor = explainer.explain(series)
    assert windows(anchor) == {(0, (10, 20))}
    assert anchor.subject.shown.values == ((*DATA[0, :12], None, *DATA[0, 13:]),)


def test_a_model_that_fails_on_gaps_is_told_of_them():
    gappy = np.where(DATA > 2, np.nan, DATA)
    with pytest.raises(ll.ModelError, match="The series has gaps"):
        ll.TimeSeriesExplainer(lambda batch: batch.sum(axis=1), DATA).explain([np.nan, *HIGH[1:]])
    with pytest.raises(ll.ModelError, match="The reference series have gaps"):
        ll.TimeSeriesExplainer(LogisticRegression().fit(DATA, DATA[:, 0] > 0), gappy).explain(HIGH)


@pytest.mark.parametrize(
    ("data", "series", "options", "message"),
    [
        (DATA, HIGH[:39], {}, r"\(39,\), but each series in data has \(40,\)"),
        (pd.DataFrame(DATA), pd.Series(np.ones(41)), {}, r"\(41,\), but each"),
        (DATA, DATA[:2], {}, "explain_many"),
        (DATA, [], {}, r"shape \(0,\)"),
        (DATA, HIGH * np.inf, {}, "infinity"),
        (DATA, "abc", {}, "real numbers"),
        (DATA.astype(int), HIGH / 2, {}, "1.5, which the model's dtype int64 cannot hold"),
        (DATA[0], HIGH, {}, "sliding_window_view"),
        ([[1, 2], [3]], HIGH, {}, "ragged"),
        (FRAME.assign(split="train"), HIGH, {}, "'split'"),
        (None, HIGH, {}, 'fill="interpolate"'),
        (DATA, HIGH, {"fill": "mean"}, '"reference" or "interpolate"'),
        (DATA, HIGH, {"window": 0.1}, "whole number"),
        (SENSORS.transpose(0, 2, 1), SENSORS[0].T, {}, 'channels="last"'),
        (SENSORS, SENSORS[0].T, {}, r"\(40, 3\), but each"),
        (SENSORS, SENSORS[0], {"channel_names": ["a", "a", "b"]}, "name of its own"),
    ],
)
def test_bad_input_is_named(data, series, options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.TimeSeriesExplainer(high_at_25, data, **options).explain(series)


def test_gunpoint(data_folder):
    data = pd.read_csv(data_folder / "gunpoint.csv")
    labels, train = data.pop("label"), data.pop("split").str.lower() == "train"
    model = LogisticRegression(max_iter=1000).fit(data[train], labels[train])
    series = data[~train][:4]
    anchors = ll.TimeSeriesExplainer(model, data[train]).explain_many(series)
    assert [anchor.prediction for anchor in anchors] == model.predict(series).tolist()
    assert all(0 < len(windows(anchor)) < anchor.subject.n_units for anchor in anchors)


def test_a_sunspot_forecast_rests_on_the_last_months(data_folder):
    spots = pd.read_csv(data_folder / "monthly_sunspots.csv")["Sunspots"].to_numpy()
    past = np.lib.stride_tricks.sliding_window_view(spots[:-1], 24)
    model = LinearRegression().fit(past, spots[24:])
    explainer, peak = ll.TimeSeriesExplainer(model, past, window=4), past[past[:, -1].argmax()]
    assert windows(explainer.explain(peak, target=ll.Between(150, None))) == {(0, (20, 24))}
    assert (0, (20, 24)) in windows(explainer.explain(peak, target=ll.Near(model.predict(peak[None])[0], 30)))
    assert explainer.explain(peak, target=ll.Between(None, 10)).status is ll.Status.OFF_TARGET
    with pytest.raises(ll.InputError, match="target=Between"):
        explainer.explain(peak)
