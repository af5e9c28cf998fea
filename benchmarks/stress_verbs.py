"""Each verb as a call and as a command, for benchmarks/stress.py. A call returns what its answer is worth."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from PIL import Image
from stress_cases import TABLES, InputCase, TableCase

import leadline as ll
from leadline import inspection

N_EXPLAINED = 40
RULE = "x0 > 0.7 and x1 > 0"


class Verb(NamedTuple):
    cases: Sequence[str]
    call: Callable[[Any, int], str]
    command: str | None  # run in the folder that `write_files` fills


def worth(anchor: ll.Anchor) -> str:
    return f"certified, {len(anchor.rule.conditions)} long" if anchor.certified else f"**{anchor.status}**"


def counted(n: int, what: str) -> str:
    return f"{n} {what}" if n else f"**no {what}**"


def explain(case: TableCase, scale: int) -> str:
    return worth(ll.Explainer(case.model, case.data).explain(case.data.iloc[[case.hit]], target=case.target))


def explain_many(case: TableCase, scale: int) -> str:
    anchors = ll.Explainer(case.model, case.data).explain_many(case.data[: N_EXPLAINED * scale])
    return f"{np.mean([anchor.certified for anchor in anchors]):.0%} certified"


def certify(case: TableCase, scale: int) -> str:
    return ll.Explainer(case.model, case.data).certify(RULE).status


def summarize(case: TableCase, scale: int) -> str:
    summary = ll.Explainer(case.model, case.data).summarize()
    return f"{counted(len(summary.anchors), 'rules')}, {summary.coverage:.0%}"


def compare(case: TableCase, scale: int) -> str:
    return counted(len(ll.compare(case.model, case.retrained, case.data).findings), "findings")


def check_labels(case: TableCase, scale: int) -> str:
    return counted(len(ll.check_labels(case.data, case.labels, case.trusted).findings), "findings")


def invert(case: TableCase, scale: int) -> str:
    found = ll.invert(case.model, case.data, case.target)
    return counted(len(found.regions), "regions") if found.answers else f"**{found.status}**"


def invert_near(case: TableCase, scale: int) -> str:
    found = ll.invert(case.model, case.data, case.target, near=case.data.iloc[[case.miss]])
    return "proved nearest" if found.proved_nearest else found.status if found.answers else f"**{found.status}**"


def explain_text(case: InputCase, scale: int) -> str:
    return worth(ll.TextExplainer(case.model).explain(case.data))


def explain_image(case: InputCase, scale: int) -> str:
    explainer = ll.ImageExplainer(lambda batch: case.model.predict(batch.reshape(len(batch), -1)), fill=0)
    return worth(explainer.explain(case.data))


def explain_series(case: InputCase, scale: int) -> str:
    return worth(ll.TimeSeriesExplainer(case.model, case.data).explain(case.data[0]))


def diff(case: InputCase, scale: int) -> str:
    return counted(inspection.diff(case.model, case.retrained, case.data).n_changed, "changes")


def solve(case: InputCase, scale: int) -> str:
    return counted(ll.solve(lambda a, b, c: a * a + b * b - c * c, case.data, 0).count, "solutions")


VERBS = {
    "explain": Verb(TABLES, explain, "explain model.joblib data.csv --row {hit} --target={target}"),
    "explain_many": Verb(TABLES, explain_many, "explain model.joblib rows.csv --all --reference data.csv"),
    "certify": Verb(TABLES, certify, f"certify model.joblib data.csv '{RULE}'"),
    "summarize": Verb(TABLES, summarize, "summarize model.joblib data.csv"),
    "compare": Verb(TABLES, compare, "compare model.joblib retrained.joblib data.csv"),
    "check_labels": Verb(TABLES, check_labels, "check-labels labelled.csv --labels y --trusted-data trusted.csv"),
    "invert": Verb(TABLES, invert, "invert model.joblib data.csv --target={target}"),
    "invert_near": Verb(TABLES, invert_near, "invert model.joblib data.csv --target={target} --near {miss}"),
    "explain_text": Verb(["text"], explain_text, "explain-text model.joblib --file text.txt"),
    "explain_image": Verb(["image"], explain_image, "explain-image model.joblib image.png --fill 0"),
    "explain_series": Verb(["series"], explain_series, "explain-series model.joblib data.npy --row 0"),
    "inspection": Verb(["network"], diff, "inspect model.joblib retrained.joblib --data data.npy"),
    "solve": Verb(["grid"], solve, None),
}


def write_files(case: TableCase | InputCase, scale: int, folder: Path) -> dict[str, Any]:
    """What the commands read. Returns the values for their braces."""
    joblib.dump(case.model, folder / "model.joblib")
    joblib.dump(case.retrained, folder / "retrained.joblib")
    if isinstance(case, TableCase):
        case.data.to_csv(folder / "data.csv", index=False)
        case.data[: N_EXPLAINED * scale].to_csv(folder / "rows.csv", index=False)
        for name, (rows, labels) in {"labelled": (case.data, case.labels), "trusted": case.trusted}.items():
            rows.assign(y=labels).to_csv(folder / f"{name}.csv", index=False)
        target = f"{case.target.low}..{case.target.high}" if isinstance(case.target, ll.Between) else case.target
        return {"hit": case.hit, "miss": case.miss, "target": target}
    if isinstance(case.data, str):
        (folder / "text.txt").write_text(case.data)
    elif case.data.ndim == 3:
        Image.fromarray(case.data).save(folder / "image.png")
    else:
        np.save(folder / "data.npy", case.data)
    return {}
