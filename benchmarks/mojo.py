"""An H2O MOJO of 2019 in seven rules: python benchmarks/mojo.py, with LEADLINE_DATA set."""

import os
from pathlib import Path

import pandas as pd
from sklearn.model_selection import KFold

import leadline as ll

FOLDS = 5


def scored(predicted: pd.Series, answers: pd.Series) -> str:
    covered = predicted.notna()
    return f"coverage {covered.mean():.1%}, precision {(predicted == answers)[covered].mean():.1%}"


def main() -> None:
    folder = Path(os.environ["LEADLINE_DATA"])
    model, people = ll.load_model(folder / "titanic_h2o_mojo.zip"), pd.read_csv(folder / "titanic.csv")
    rows = people.assign(CabinGiven=people["Cabin"].notna(), TicketNum=0)[list(model.columns)]
    answers = pd.Series(model(rows))
    ways = {
        "certified": lambda part: ll.Explainer(model, part).summarize(max_rules=7),
        "observed": lambda part: ll.summarize_predictions(part, model(part), max_rules=7),
    }
    for name, summarize in ways.items():
        print(f"{name}, all {len(rows)} rows: {scored(pd.Series(summarize(rows).predict(rows)), answers)}")
        unseen = pd.Series(None, rows.index, object)
        for seen, held_out in KFold(FOLDS, shuffle=True, random_state=0).split(rows):
            unseen.iloc[held_out] = summarize(rows.iloc[seen]).predict(rows.iloc[held_out])
        print(f"{name}, unseen rows in {FOLDS} folds: {scored(unseen, answers)}")


if __name__ == "__main__":
    main()
