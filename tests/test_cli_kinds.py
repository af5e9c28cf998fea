"""The commands for texts, images and series."""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

import leadline as ll
from leadline._cli import main

MODELS = """
import numpy as np
def luck(texts): return ["yes" if "luck" in text else "no" for text in texts]
def age(rows): return rows["age"] >= 50
def late(batch): return batch[:, 25] > 1
def second(batch): return batch[:, 1, 5] > 1
def keep(batch):
    if not hasattr(keep, "seen"):
        keep.seen = np.save("seen.npy", batch[0])
    return np.zeros(len(batch), int)
"""
SERIES = np.random.default_rng(0).normal(size=(200, 40))
SERIES[3] = 2
PIXELS = np.arange(6 * 8 * 3, dtype=np.uint8).reshape(6, 8, 3)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("m.py").write_text(MODELS)
    texts = [f"{start} {word} {n}" for start in ("no,", "some") for word in ("luck", "rain") for n in range(25)]
    pd.DataFrame({"id": range(100), "text": texts}).to_csv("texts.csv", index=False)
    pd.DataFrame(SERIES).add_prefix("t").assign(kind="a").to_csv("series.csv", index=False)
    np.save("series.npy", SERIES)
    Image.fromarray(PIXELS).save("image.png")


def run(command, *more):
    with pytest.raises(SystemExit) as stopped:
        main([*command.split(), *more])
    return stopped.value.code


def result(command, *more):
    assert run(command, *more, "-o", "out.json") == 0
    return ll.load_result("out.json")


def test_text_from_the_line_a_file_or_a_corpus(capsys):
    assert result("explain-text m.py:luck", "It isn't bad, just bad luck").rule.conditions[0].span == (23, 27)
    assert "bad ⟦luck⟧" in capsys.readouterr().out
    Path("one.txt").write_text("Köln\r\nluck\r\n", "utf-16", newline="")
    assert result("explain-text m.py:luck --file one.txt").subject.shown.text == "Köln\nluck"
    assert [anchor.prediction for anchor in result("explain-text m.py:luck --corpus one.txt --all")] == ["no", "yes"]
    anchor = result("explain-text m.py:luck --corpus texts.csv --column text --row 1 --fill corpus --hide 0.7")
    assert (anchor.subject.shown.text, anchor.subject.hide) == ("no, luck 1", 0.7)


def test_corpus_of_digits_stays_text():
    Path("codes.csv").write_text("code\n007\n1.50\n")
    assert result("explain-text m.py:luck --corpus codes.csv --row 0").subject.shown.text == "007"


def test_summarize_text():
    summary = result("summarize-text m.py:luck texts.csv --column Text --prediction yes")
    assert [str(anchor.rule) for anchor in summary.anchors] == ['contains "luck"']


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", PIXELS),
        ("--channels first --scale 1", (PIXELS / 255).astype(np.float32).transpose(2, 0, 1)),
        ("--flatten", PIXELS.ravel()),
        (
            "--colour grey --size 4x2 --channels first",
            np.array(Image.fromarray(PIXELS).convert("L").resize((4, 2)))[None],
        ),
    ],
)
def test_what_the_model_gets_of_an_image(options, expected):
    assert run(f"explain-image m.py:keep image.png {options}") == 0
    np.testing.assert_array_equal(np.load("seen.npy"), expected, strict=True)


def test_image_is_turned_upright_and_laid_on_white():
    pixels, exif = np.dstack([PIXELS, np.full((6, 8), 255, np.uint8)]), Image.Exif()
    pixels[0, 0, 3], exif[0x0112] = 0, 6
    Image.fromarray(pixels).save("turned.png", exif=exif)
    assert run("explain-image m.py:keep turned.png") == 0
    assert (np.load("seen.npy") == np.rot90(np.where(pixels[..., 3:], PIXELS, 255), -1)).all()


@pytest.mark.parametrize("named", [False, True])
def test_estimator_gets_flat_pixels(named, capsys):
    rows = np.random.default_rng(0).integers(0, 2, (300, 64)) * 200
    joblib.dump(
        DecisionTreeClassifier().fit(pd.DataFrame(rows).add_prefix("p") if named else rows, rows[:, 14]), "tree"
    )
    np.save("grey.npy", np.full((8, 8), 200, np.uint8))
    (segment,) = result("explain-image tree grey.npy --trust --segments 2x2 --fill 0").rule.conditions
    assert segment.mask[:4, 4:].sum() == segment.mask.sum() == 16
    assert run("explain-image tree image.png --trust") == 1
    assert "takes 64 values, but would get 144" in capsys.readouterr().err


@pytest.mark.parametrize(
    "data", ["series.csv --drop kind", "series.npy", "series.csv --drop kind --reference series.csv"]
)
def test_series(data):
    assert [
        window.span for window in result(f"explain-series m.py:late {data} --row 3 --window 10").rule.conditions
    ] == [(20, 30)]


def test_channels_and_bands(capsys):
    np.save("two.npy", SERIES.reshape(200, 2, 20))
    (window,) = result("explain-series m.py:second two.npy --row 3 --window 5 --channel-names a,b").rule.conditions
    assert (window.channel, window.span, str(window)[0]) == (1, (5, 10), "b")
    joblib.dump(LinearRegression().fit(pd.DataFrame(SERIES).add_prefix("t"), SERIES[:, -1]), "last")
    assert run("explain-series last series.csv --trust --row 3") == 1
    assert "--target" in capsys.readouterr().err
    anchor = result("explain-series last series.csv --trust --row 3 --window 4 --target 1.5..")
    assert [window.span for window in anchor.rule.conditions] == [(36, 40)]


@pytest.mark.parametrize("command", ["explain m.py:age ages.csv --row 60 --bins mdlp", "explain-text m.py:luck luck"])
def test_search_options_reach_the_explainer(command):
    pd.DataFrame({"age": range(100)}).to_csv("ages.csv", index=False)
    anchor = result(f"{command} --search batch-sar --beam-width 3 --threads 2")
    assert anchor.certified
    assert "'batch-sar', width=3" in anchor.audit.options["search"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("explain-text m.py:luck a --beam-width 3", "Pass --search"),
        ("explain-text m.py:luck a --threads 0", "threads"),
        ("explain-text m.py:luck a --fill corpus", "--corpus"),
        ("explain-text m.py:luck --file image.png", "--encoding"),
        ("explain-text m.py:luck --file absent", "No such file"),
        ("explain-text m.py:luck --corpus texts.csv --row 0", "--column"),
        ("explain-text m.py:luck --corpus texts.csv --column text --row -1", "rows 0 to 99"),
        ("summarize-text m.py:luck texts.csv -o texts.csv", "overwrite"),
        ("summarize m.py:age texts.csv --search kl-lucb", "submodular"),
        ("explain-image m.py:keep texts.csv", "not one of PNG"),
        ("explain-image m.py:keep short.png", "Cannot read the image"),
        ("explain-image m.py:keep deep.png", "more than 8 bits"),
        ("explain-image m.py:keep image.png --size 99999x99999", "--size"),
        ("explain-image m.py:keep image.png --scale nan", "--scale"),
        ("explain-image m.py:keep image.png --fill pink", "--fill has 'pink'"),
        ("explain-image m.py:keep series.npy --scale 1", "as it is"),
        ("explain-series m.py:late series.csv --row 0", "'kind'"),
        ("explain-series m.py:late series.npy --row 200", "rows 0 to 199"),
        ("explain-series m.py:late series.npy --row 0 --drop a", "for tables"),
        ("explain-series m.py:late objects.npy --row 0", "array of numbers"),
        ("explain-series m.py:late short.npy --row 0", "array of numbers"),
        ("certify m.py:age texts.csv words.json", "Only rules on a table"),
    ],
)
def test_bad_input_names_the_cause(command, cause, capsys):
    np.save("objects.npy", np.array([{}]))
    Path("short.npy").write_bytes(Path("series.npy").read_bytes()[:500])
    Path("short.png").write_bytes(Path("image.png").read_bytes()[:50])
    Path("words.json").write_bytes((Path(__file__).parent / "stored" / "word-summary-1.json").read_bytes())
    Image.fromarray(np.full((4, 4), 999, np.uint16)).save("deep.png")
    assert run(command) == 1
    assert cause in capsys.readouterr().err


def test_own_module_named_hf_comes_first():
    Path("hf.py").write_text("model = 7")
    assert ll.load_model("hf:model") == 7
    del sys.modules["hf"]


@pytest.fixture
def saved_network():
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("torch").manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "luck"]
    config = transformers.BertConfig(
        vocab_size=6, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4
    )
    network = transformers.BertForSequenceClassification(config)
    network.save_pretrained("saved")
    Path("saved/vocab.txt").write_text("\n".join(words))
    return network


@pytest.mark.parametrize("source", ["saved", "hf:saved"])
def test_saved_hugging_face_model(saved_network, source):
    assert result(f"explain-text {source} luck").prediction in ("LABEL_0", "LABEL_1")
    assert run(f"explain-text {source} luck -o saved/config.json") == 1


def test_pickled_weights_and_remote_code_need_trust(saved_network):
    Path("saved/model.safetensors").unlink()
    sys.modules["torch"].save(saved_network.state_dict(), "saved/pytorch_model.bin")
    with pytest.raises(ll.InputError, match=r"pickled.*--trust"):
        ll.load_model("saved")
    assert ll.load_model("saved", trust=True)("luck")[0]["label"].startswith("LABEL")
    Path("saved/own.py").write_text("open('ran', 'w')")
    Path("saved/config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(ll.InputError, match=r"own code.*--trust"):
        ll.load_model("saved")
    assert not Path("ran").exists()
