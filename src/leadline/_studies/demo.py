"""A first look, on data that scikit-learn ships."""

from collections.abc import Iterator
from pathlib import Path

from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from leadline._explain import Explainer
from leadline._invert import invert
from leadline._results import Result


def run_demo(report: Path) -> Iterator[str | Result]:
    """Paragraphs and results, in the order in which they are shown."""
    wines, codes = load_wine(return_X_y=True, as_frame=True)
    wines = wines.rename(columns={"od280/od315_of_diluted_wines": "od280_od315"})
    cultivars = codes.map({0: "cultivar A", 1: "cultivar B", 2: "cultivar C"})
    train, unseen, train_labels, unseen_labels = train_test_split(wines, cultivars, random_state=0)
    forest = RandomForestClassifier(50, random_state=0).fit(train, train_labels)
    yield (
        f"A random forest learned to tell three grape cultivars apart from the chemistry of {len(train)} "
        f"Italian wines. It is right on {forest.score(unseen, unseen_labels):.0%} of {len(unseen)} others. "
        "What does it go by? Here is the rule behind its answer for one of those."
    )
    explainer = Explainer(forest, wines)
    wine = unseen.iloc[[0]]
    yield explainer.explain(wine)
    yield (
        "A certified rule holds at least 95% of the time, both on the real wines that it matches and when "
        "everything else about a wine is changed. What would make the forest take this one for cultivar B?"
    )
    yield invert(forest, wines, "cultivar B", near=wine, n=3, method="black-box")
    yield "A few certified rules describe the whole forest."
    summary = explainer.summarize(max_rules=6, labels=cultivars)
    yield summary
    summary.save(report, include_rows=True)
    yield (
        f"The same as a page, with plots and examples: {report.resolve().as_uri()}\n"
        "For a model of your own: leadline summarize MODEL DATA -o report.html"
    )
