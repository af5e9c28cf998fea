"""The anchors benchmark's records as Markdown tables."""

import pandas as pd
from scipy.stats import gmean

PEERS = ["alibi", "anchor-exp"]


def markdown(title: str, frame: pd.DataFrame) -> None:
    frame = frame.reset_index()
    lines = [list(frame.columns), ["---"] * frame.shape[1], *frame.map(_cell).to_numpy()]
    print(f"\n## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n")


def show(records: pd.DataFrame, tables: pd.DataFrame) -> None:
    timed = records[records["sampled"]].groupby(["case", "method"], sort=False)
    means = {name: timed[name].mean().unstack() for name in ("seconds", "model_rows", "calls", "set_up", "in_model")}
    faster, peer_seconds = means["seconds"][PEERS].idxmin(axis=1), means["seconds"][PEERS].min(axis=1)
    speed = (1000 * means["seconds"][[*PEERS, "leadline", "raw frame"]]).add_suffix(" ms")
    for method in ("leadline", "raw frame"):
        speed[f"{method} ratio"] = peer_seconds / means["seconds"][method]
    for name in ("model_rows", "calls"):
        speed[f"alibi {name}"], speed[name] = means[name]["alibi"], means[name]["leadline"]
    speed["outside the model"] = 1 - means["in_model"]["leadline"] / means["seconds"]["leadline"]
    speed["set-up s"], speed["raw frame set-up s"] = means["set_up"]["leadline"], means["set_up"]["raw frame"]
    speed.loc["geometric mean"] = gmean(speed)
    markdown("One row", speed)
    if len(tables):
        tables["ratio"] = tables["case"].map(peer_seconds) * tables["n_rows"] / tables["seconds"]
        markdown("All unseen rows, set-up included", tables.set_index(["method", "case"]).sort_index())
        markdown("Geometric mean", tables.groupby("method")[["ratio"]].agg(gmean))
    rules = records[(records["method"] == "leadline") | (records["method"] == records["case"].map(faster))]
    rules = rules.assign(ours=rules["method"] == "leadline")
    groups = {"all": rules[rules["sampled"]], **dict(list(rules.groupby("class")))}
    for name, group in groups.items():
        markdown(f"Rules, {name} rows, by table", _quality(group, "table"))
    for name, group in groups.items():
        markdown(f"Rules, {name} rows, by case", _quality(group, "case"))
    thin = rules[rules["thin"].astype(bool)].groupby("method")[["others", "others_agreeing"]].sum()
    markdown(
        "Thin rules, pooled over other unseen rows", thin.assign(precision=thin["others_agreeing"] / thin["others"])
    )


def _quality(rules: pd.DataFrame, by: str) -> pd.DataFrame:
    """Means over rows, then over models."""
    figures = ["coverage", "conditions", "changed", "real", "broken", "certified"]
    rules = rules.astype(dict.fromkeys(figures, float))
    means = rules.groupby(["ours", by, "row" if by == "case" else "case"], sort=False)[figures].mean()
    means = means.groupby(["ours", by], sort=False).mean()
    ours, peer = means.loc[True], means.loc[False].drop(columns="certified")
    table = ours.join(peer, rsuffix=" (peer)").assign(ratio=ours["coverage"] / peer["coverage"])
    return table[
        ["coverage", "coverage (peer)", "ratio", *sorted(set(table) - {"coverage", "coverage (peer)", "ratio"})]
    ]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)
