"""How short can a rare-class rule be? python benchmarks/shortest.py, after benchmarks/anchors.py

A beam of three asks the real model about every next condition: the row's own value, or all values on one side of
it. It ignores coverage, real rows and cost, and stops at an estimated 96.5%, so it shows what length alone allows.
"""

import anchors
import cases
import numpy as np

N_ROWS, N_SAMPLES, WIDTH, ENOUGH = 20, 400, 3, 0.965


def shortest(model: object, split: cases.Split, train: np.ndarray, row: np.ndarray, rng: np.random.Generator) -> int:
    base, prediction = train[rng.integers(len(train), size=N_SAMPLES)], model.predict(row[None])[0]
    mended = {(column, 0): np.full(N_SAMPLES, value) for column, value in enumerate(row)}
    for column in set(range(len(row))) - set(split.categorical):
        for side in (-1, 1):
            if len(donors := train[side * train[:, column] >= side * row[column], column]):
                meets = side * base[:, column] >= side * row[column]
                mended[column, side] = np.where(meets, base[:, column], rng.choice(donors, N_SAMPLES))
    beam = [()]
    while True:
        rules = sorted({tuple(sorted((*rule, new))) for rule in beam for new in mended if new[0] not in dict(rule)})
        samples = np.repeat(base[None], len(rules), axis=0)
        for number, rule in enumerate(rules):
            for condition in rule:
                samples[number, :, condition[0]] = mended[condition]
        precisions = (model.predict(np.concatenate(samples)) == prediction).reshape(len(rules), -1).mean(axis=1)
        beam = [rules[number] for number in np.argsort(-precisions)[:WIDTH]]
        if precisions.max() >= ENOUGH or len(beam[0]) == len(row):
            return len(beam[0])


def main() -> None:
    for table in ("adult", "german_credit", "lending_club"):
        split, lengths, rng = cases.load(table), [], np.random.default_rng(0)
        train, test = split.encode(split.raw_train), split.encode(split.raw_test)
        for case in (case for case in cases.CASES if case.startswith(table)):
            model = anchors.run_peers(case, reuse=True)["model"]
            predictions = model.predict(test)
            rare = test[predictions == np.bincount(predictions).argmin()][:N_ROWS]
            lengths += [shortest(model, split, train, row, rng) for row in rare]
        print(f"{table}: {np.mean(lengths):.1f} conditions")


if __name__ == "__main__":
    main()
