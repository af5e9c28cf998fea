"""Prepares one case of units.py and runs alibi on it. Runs in the peers' environment."""

import logging
import pickle
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import spacy
import unit_cases
from alibi.explainers import AnchorImage, AnchorText
from cases import Counted


@cache
def language() -> Any:
    nlp = spacy.blank("en")
    nlp.tokenizer = spacy.tokenizer.Tokenizer(nlp.vocab)  # at white space alone, which leaves the text as it is
    return nlp


def explainer_of(case: str, model: Counted, prepared: dict[str, Any], number: int) -> Callable[[], list[int]]:
    item = prepared["inputs"][number]
    if case in unit_cases.TEXT_CASES:
        explainer = AnchorText(model, sampling_strategy="unknown", nlp=language(), sample_proba=0.5, seed=0)
    else:
        black = np.zeros((1, *item.shape), item.dtype) if case == "mnist" else None
        segments = prepared["segments"][number]
        explainer = AnchorImage(model, item.shape, segmentation_fn=lambda _: segments, images_background=black, seed=0)
    return lambda: [int(unit) for unit in explainer.explain(item, threshold=0.95).raw["feature"]]


def run(case: str) -> dict[str, Any]:
    prepared, records = unit_cases.prepare(case), []
    model = Counted(unit_cases.probabilities(case, prepared["fitted"]))
    for number in range(len(prepared["inputs"])):
        explain = explainer_of(case, model, prepared, number)
        model.rows, model.calls, started = 0, 0, time.process_time()
        units = explain()
        cost = {"seconds": time.process_time() - started, "model rows": model.rows}
        records.append({"method": "alibi", "input": number, "units": units, "calls": model.calls, **cost})
    return prepared | {"records": records}


if __name__ == "__main__":
    logging.getLogger("alibi").setLevel(logging.ERROR)
    Path(sys.argv[2]).write_bytes(pickle.dumps(run(sys.argv[1])))
