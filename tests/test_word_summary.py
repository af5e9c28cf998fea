import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import leadline as ll

FILLER = ["the", "film", "plot", "was", "cast", "long", "and", "this", "one", "story"]


def corpus(*phrases, each=40):
    rng = np.random.default_rng(0)
    texts = [[*rng.choice(FILLER, 5), *phrase.split()] for phrase in phrases for _ in range(each)]
    return [" ".join(rng.permutation(words)) for words in texts]


def mood(texts):
    return ["bad" if "dull" in text or "awful" in text else "good" if "fine" in text else "plain" for text in texts]


TEXTS = corpus("dull", "dull", "awful", "fine", "")


def rules(summary):
    return {str(anchor.rule): anchor.prediction for anchor in summary.anchors}


@pytest.mark.parametrize("options", [{}, {"fill": "delete"}, {"words": r"\S+"}])
def test_the_deciding_words_of_each_class_are_found(options):
    summary = ll.TextExplainer(mood, TEXTS, **options).summarize()
    assert summary.words == {"bad": ("dull", "awful"), "good": ("fine",), "plain": ()}
    assert (summary.certified, summary.coverage, summary.observed_precision) == (True, 0.8, 1)
    assert [anchor.support for anchor in summary.anchors] == [80, 40, 40]
    assert all(anchor.precision_bound >= 0.95 for anchor in summary.anchors)
    assert summary.predict(["so dull!", "fine", "dullness"]).tolist() == ["bad", "good", None]
    assert 'No rule for "plain"' in repr(summary)


def test_a_word_that_only_goes_along_is_never_named():
    texts = corpus("yawn dull", "yawn awful", "sunny", "sunny")
    assert set(rules(ll.TextExplainer(mood).summarize(texts))) == {'contains "dull"', 'contains "awful"'}


def test_a_word_that_fails_on_real_texts_or_under_change_is_left_out():
    assert "fine" not in ll.TextExplainer(mood).summarize(corpus("fine", "fine dull", "")).words["good"]

    def needs_company(texts):
        return ["dull" in text and text.count("UNK") < 4 for text in texts]

    assert not ll.TextExplainer(needs_company).summarize(TEXTS).anchors


def test_a_pair_is_taken_where_one_word_is_not_enough():
    def both(texts):
        return ["not" in text and "good" in text for text in texts]

    texts = corpus("not good", "not", "good", "")
    assert rules(ll.TextExplainer(both).summarize(texts)) == {'contains "good" and contains "not"': True}
    assert not ll.TextExplainer(both, max_conditions=1).summarize(texts).anchors


def test_few_rules_still_serve_every_class_or_the_one_asked_for():
    explainer = ll.TextExplainer(mood, corpus("dull", "dull", "awful", "awful", "fine"))
    assert set(rules(explainer.summarize(max_rules=2)).values()) == {"bad", "good"}
    assert explainer.summarize(prediction="good").words == {"good": ("fine",)}


def test_a_band_of_a_number_is_summarized():
    explainer = ll.TextExplainer(lambda texts: [0.25 + 0.5 * ("fine" in text) for text in texts], TEXTS)
    assert rules(explainer.summarize(prediction=ll.Between(0.5, None))) == {'contains "fine"': ll.Between(0.5, None)}


def test_no_text_is_sent_twice_and_a_seed_repeats():
    sent = []
    summary = ll.TextExplainer(lambda texts: sent.extend(texts) or mood(texts)).summarize(TEXTS * 2)
    assert len(sent) == len(set(sent)) == len(set(TEXTS)) + summary.model_rows
    assert summary == ll.TextExplainer(mood).summarize(pd.Series(TEXTS * 2))


@pytest.mark.parametrize(
    ("budget", "status"),
    [(ll.Budget(model_rows=300), ll.Status.OUT_OF_ROWS), (ll.Budget(seconds=1e-9), ll.Status.OUT_OF_TIME)],
)
def test_a_budget_stops_the_search(budget, status):
    summary = ll.TextExplainer(mood, TEXTS, budget=budget).summarize()
    assert summary.shortfall is status
    assert summary.model_rows <= 300
    assert "stopped early" in repr(summary)


@pytest.mark.parametrize("texts", [[""], ["dull"], ["dull one", "fine two"]])
def test_a_corpus_too_small_for_any_rule_says_so(texts):
    summary = ll.TextExplainer(mood).summarize(texts)
    assert (summary.anchors, summary.coverage, summary.certified) == ((), 0, False)
    assert "more texts" in repr(summary)
    assert summary.predict(["dull"]).tolist() == [None]
    assert summary.to_frame().empty


def test_a_missing_corpus_or_class_is_named():
    with pytest.raises(ll.InputError, match="needs a corpus"):
        ll.TextExplainer(mood).summarize()
    with pytest.raises(ll.InputError, match="classes are"):
        ll.TextExplainer(mood, TEXTS).summarize(prediction="great")


@pytest.fixture(scope="module")
def odd_summary():
    def model(texts):
        return ["=1+1" if "<script>" in text else "no" for text in texts]

    return ll.TextExplainer(model, corpus("<script>", ""), words=r"\S+").summarize()


def test_words_stay_text_in_every_format(odd_summary, tmp_path):
    for suffix in ("html", "md", "csv"):
        odd_summary.save(tmp_path / f"words.{suffix}")
    assert "&lt;script&gt;" in (tmp_path / "words.html").read_text()
    assert "script" in (tmp_path / "words.md").read_text()
    assert pd.read_csv(tmp_path / "words.csv")[["rule", "prediction"]].values.tolist() == [
        ['contains "<script>"', "'=1+1"]
    ]


def test_a_saved_summary_reads_back(odd_summary, tmp_path):
    odd_summary.save(tmp_path / "words.json")
    assert json.loads((tmp_path / "words.json").read_text())["kind"] == "word summary"
    assert ll.load_result(tmp_path / "words.json") == odd_summary


def test_the_promise_holds_on_film_reviews(data_folder):
    reviews = pd.read_csv(data_folder / "rt_polarity.csv.gz")[::3]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(reviews.text, reviews.label)
    summary = ll.TextExplainer(model, reviews.text, min_precision=0.9, words=r"\S+").summarize(max_rules=6)
    assert all(summary.words.values())
    assert (summary.predict(reviews.text) == model.predict(reviews.text)).sum() == summary.agreeing
    rng = np.random.default_rng(1)
    for anchor in summary.anchors:
        kept = {condition.word for condition in anchor.rule.conditions}
        drawn = rng.choice(reviews.text[anchor.rule.matches(reviews.text)], 2000)
        changed = [" ".join(w if w in kept or rng.random() < 0.5 else "UNK" for w in text.split()) for text in drawn]
        assert (model.predict(changed) == anchor.prediction).mean() >= 0.9
