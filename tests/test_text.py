import itertools
import logging
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import leadline as ll
from leadline._models import as_predictor
from leadline._rules import Word

CORPUS = ["red red red green", "a fine film", "a dull film", "so fine", "so dull"]
FILLS = ["mask", "delete", "corpus"]


def holds(word):
    return lambda texts: [word in text for text in texts]


def spaces(text, **options):
    return list(ll.TextExplainer(len, CORPUS, **options)._text_spaces(text))


def hide(space, *numbers):
    return space.change(np.isin(np.arange(len(space)), numbers)[None], np.random.default_rng(0))[0]


def words_of(anchor):
    return [condition.word for condition in anchor.rule.conditions]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It isn't 'well-made', at 3.5!", ["It", "isn't", "well", "made", "at", "3.5"]),
        ("cafe\u0301 l\u2019été", ["cafe\u0301", "l\u2019été"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        ("مَرْحَبًا، می\u200cخواهم", ["مَرْحَبًا", "می\u200cخواهم"]),  # noqa: RUF001
        ("很好ok。ラー", ["很", "好", "ok", "ラ", "ー"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
        ("go👩\u200d👧👍🏽🇫🇷🇩🇪", ["go", "👩\u200d👧", "👍🏽", "🇫🇷", "🇩🇪"]),
    ],
)
def test_words_have_exact_spans_in_any_script(text, words):
    space = spaces(text)[0]
    assert [text[slice(*space.unit(number).span)] for number in range(len(space))] == words


@given(st.text(), st.sampled_from(FILLS))
def test_with_nothing_hidden_the_text_is_unchanged(text, fill):
    assert {hide(space) for space in spaces(text, fill=fill)} == {text}


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("words", [None, r"[a-z]", r"[ac]"])
def test_no_fill_joins_words_or_harms_those_kept(fill, words):
    space = spaces("a,b c很d" if words is None else "a-b,c d", fill=fill, words=words)[-1]
    allowed = {"a", "b", "c", "d", "UNK", *" ".join(CORPUS).split(), *"abcdefghijklmnopqrstuvwxyz"}
    for row in itertools.product([False, True], repeat=len(space)):
        changed = hide(space, *np.flatnonzero(row))
        assert set(spaces(changed)[0].words) <= allowed | {"很"}
        assert all(Word.of(word).matches([changed])[0] for word in space.words[~np.array(row)])


def test_a_mask_is_spaced_only_where_it_must_be():
    assert hide(spaces("(so bad), really")[0], 0, 1) == "(UNK UNK), really"
    assert hide(spaces("我很好")[0], 0, 1) == "UNK UNK 好"
    assert hide(spaces("bad,ok")[1], 1) == "bad UNK ok"
    assert hide(spaces("bad, ok", mask_token="_", words=r"\S+")[0], 0) == "_ ok"


def test_deletion_leaves_single_spaces():
    space = spaces("a b c , d\ne f", fill="delete")[0]
    assert [hide(space, *gone) for gone in ([0], [1, 2], [3, 5])] == ["b c , d\ne f", "a , d\ne f", "a b c , \ne"]
    assert hide(spaces("我很好", fill="delete")[0], 1) == "我好"


def test_corpus_words_are_drawn_by_their_frequency():
    drawn = spaces("x", fill="corpus")[0].change(np.ones((7000, 1), bool), np.random.default_rng(0))
    assert drawn.count("red") / 7000 == pytest.approx(3 / 14, abs=0.02)


def test_the_last_word_of_a_long_text_is_found_and_no_sample_is_cut_short():
    batches = []
    explainer = ll.TextExplainer(lambda texts: batches.append(texts) or holds("awful")(texts))
    anchor = explainer.explain("plain " * 40 + "awful")
    assert anchor.certified
    assert words_of(anchor) == ["awful"]
    assert all(type(batch) is list and all(len(text.split()) == 41 for text in batch) for batch in batches)
    assert len(set(itertools.chain(*batches))) == sum(map(len, batches))


@pytest.mark.parametrize("fill", FILLS)
def test_the_deciding_word_has_its_span(fill):
    anchor = ll.TextExplainer(holds("luck"), CORPUS, fill=fill).explain("It isn't bad, just bad luck")
    assert anchor.certified
    assert [condition.span for condition in anchor.rule.conditions] == [(23, 27)]
    assert repr(anchor.rule) == '<Rule "luck" at 23>'


def test_defaults_go_on_to_punctuation_and_to_deletion():
    anchor = ll.TextExplainer(holds("!")).explain("well, that was it!")
    assert words_of(anchor) == ["!"]
    assert "punctuation" in anchor.subject.hiding
    anchor = ll.TextExplainer(lambda texts: [len(text.split()) > 1 for text in texts]).explain("one two three")
    assert (anchor.subject.hiding, len(anchor.rule.conditions)) == ("deleted", 2)
    assert len(spaces("well, that was it!", fill="mask", words=r"\w+")) == 1


def test_a_pipeline_of_word_counts_is_explained():
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(CORPUS[1:], ["good", "bad"] * 2)
    anchor = ll.TextExplainer(model).explain("what a fine film")
    assert (anchor.prediction, words_of(anchor)) == ("good", ["fine"])


@pytest.mark.parametrize("text", ["", " \n"])
def test_a_text_without_words_has_nothing_to_hide(text):
    assert ll.TextExplainer(holds("x")).explain(text).status is ll.Status.UNCHANGED


def test_five_thousand_words():
    anchor = ll.TextExplainer(holds("awful")).explain("plain " * 2500 + "awful" + " plain" * 2499)
    assert (anchor.certified, words_of(anchor)) == (True, ["awful"])


def test_rules_tell_which_texts_hold_their_words():
    rule = ll.Rule((Word.of("not", (0, 3)), Word.of("bad")))
    texts = ["bad, is it not?", "not badly", "Not bad", "knot bad"]
    for held in (texts, pd.Series(texts), np.array(texts), iter(texts)):
        assert rule.matches(held).tolist() == [True, False, False, False]
    assert ll.Rule().matches(texts).tolist() == [True] * 4
    with pytest.raises(ll.InputError, match="several texts"):
        rule.matches("not bad")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fill": "blank"}, "fill must be one of"),
        ({"fill": "corpus"}, "needs texts"),
        ({"fill": "delete", "mask_token": "_"}, "mask_token goes with"),
        ({"fill": "mask", "language_model": "some"}, "language_model goes with"),
        ({"mask_token": ""}, "must be some text"),
        ({"words": "("}, "not a regular expression"),
        ({"corpus": ["fine", None]}, "None at position 1"),
        ({"corpus": pd.DataFrame({"text": ["fine"]})}, "one column"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.TextExplainer(len, **options)


@pytest.mark.parametrize("text", [None, b"bytes", ["a", "b"], float("nan")])
def test_only_a_str_is_a_text(text):
    with pytest.raises(ll.InputError, match="must be a str"):
        ll.TextExplainer(len).explain(text)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ll.InputError, match=r"leadline\[transformers\]"):
        ll.TextExplainer(len, fill="language-model")


@pytest.fixture(scope="module")
def sentiment():
    transformers = pytest.importorskip("transformers")
    return transformers.pipeline("text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english")


def remade(pipeline, task="text-classification", **options):
    return sys.modules["transformers"].pipeline(task, pipeline.model, tokenizer=pipeline.tokenizer, **options)


@pytest.mark.parametrize("function", [None, "sigmoid", "none"])
def test_a_pipeline_gives_its_own_answers_in_batches(sentiment, function):
    texts = ["a long and rather dull story , told twice", "", "fine", "not [UNK] at all", "lovely " * 30]
    pipeline = remade(sentiment, function_to_apply=function)
    predictor, own = as_predictor(pipeline), pipeline(texts)
    assert predictor(texts).tolist() == [answer["label"] for answer in own]
    assert predictor.scores(texts).max(axis=1) == pytest.approx([answer["score"] for answer in own], abs=1e-4)


def test_a_pipeline_is_explained_with_its_own_unknown_token(sentiment):
    anchor = ll.TextExplainer(sentiment).explain("this is a dreadful film")
    assert (anchor.certified, anchor.prediction) == (True, "NEGATIVE")
    assert "[UNK]" in anchor.subject.hiding
    assert "dreadful" in words_of(anchor)


def test_a_text_beyond_the_window_is_refused_or_its_cut_is_told(sentiment, caplog):
    with pytest.raises(ll.InputError, match=r"602 tokens.*truncation=True"):
        ll.TextExplainer(sentiment).explain("fine " * 600)
    with caplog.at_level(logging.WARNING, "leadline"):
        assert as_predictor(remade(sentiment, truncation=True, max_length=8))(["fine " * 600]).tolist() == ["POSITIVE"]
    assert "reads only 8 tokens" in caplog.text


def test_a_pipeline_with_steps_of_its_own_is_refused(sentiment):
    class Shouting(type(sentiment)):
        def preprocess(self, text):
            return super().preprocess(text.upper())

    with pytest.raises(ll.InputError, match="Pass a function"):
        as_predictor(Shouting(model=sentiment.model, tokenizer=sentiment.tokenizer))


def test_an_image_pipeline_gives_its_own_answers():
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("timm")
    from PIL import Image

    pipeline = transformers.pipeline("image-classification", "timm/resnet18.a1_in1k")
    images = np.random.default_rng(0).integers(0, 256, (2, 40, 30, 3), np.uint8) // np.uint8([[[[1]]], [[[9]]]])
    predictor, own = as_predictor(pipeline), [pipeline(Image.fromarray(image))[0] for image in images]
    assert predictor(images).tolist() == [answer["label"] for answer in own]
    assert predictor.scores(images).max(axis=1) == pytest.approx([answer["score"] for answer in own], abs=1e-4)


@pytest.fixture(scope="module")
def filled():
    pytest.importorskip("transformers")
    explainer = ll.TextExplainer(len, language_model="distilbert/distilbert-base-uncased")
    return lambda text: next(explainer._text_spaces(text))


def test_a_language_model_draws_fitting_words_from_the_given_generator(filled):
    space = filled("Paris [MASK] is the capital of Xyzzy.")
    hidden = np.tile(space.words == "Xyzzy", (30, 1))
    first, again, other = (space.change(hidden, np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert first == again != other
    assert all(text.startswith("Paris [MASK] is the capital of ") for text in first)
    assert "Paris [MASK] is the capital of france." in first
    assert len(set(first)) > 1
    assert hide(space) == space.text


def test_a_language_model_fills_a_text_beyond_its_window(filled):
    space = filled("the food was Xyzzy . " * 100)
    changed = hide(space, *np.flatnonzero(space.words == "Xyzzy"))
    assert "Xyzzy" not in changed
    assert len(changed.split()) == 500


def test_a_folder_without_a_language_model_is_named(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(ll.InputError, match="Cannot load"):
        ll.TextExplainer(len, language_model=tmp_path)
