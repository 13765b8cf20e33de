"""Simulated recognition studies, and the GCM of recognition in NumPy with its gradient, under three starts of L-BFGS-B.

    recognition.py inputs FOLDER LISTS LONGEST    writes features.csv and trials.csv, with lists of 1 to LONGEST items
    recognition.py fit FOLDER                     prints one line of JSON
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arrays import RANDOM, Floats
from scipy.optimize import minimize

STIMULI, DIMENSIONS, ANSWERS = 200, 3, 20


def write(folder: Path, lists: int, longest: int) -> None:
    x = RANDOM.uniform(0, 4, (STIMULI, DIMENSIONS))
    rows = []
    for i in range(lists):
        lure, *study = RANDOM.choice(STIMULI, 2 + i // 2 % longest, replace=False)
        probe = RANDOM.choice(study) if i % 2 else lure
        familiarity = np.exp(-4 * np.sqrt((x[study] - x[probe]) ** 2 @ [0.5, 0.3, 0.2])).sum()
        yes = RANDOM.binomial(ANSWERS, familiarity / (familiarity + 0.4))
        rows += [(" ".join(map(str, study)), probe, response, n) for response, n in ((1, yes), (0, ANSWERS - yes))]
    pd.DataFrame(x, columns=["a", "b", "c"]).to_csv(folder / "features.csv", index_label="stimulus")
    pd.DataFrame(rows, columns=["study", "probe", "response", "n"]).to_csv(folder / "trials.csv", index=False)


def fit(folder: Path) -> dict[str, float]:
    x = pd.read_csv(folder / "features.csv", index_col="stimulus").to_numpy()
    counts = pd.read_csv(folder / "trials.csv", dtype={"study": str}).pivot_table("n", ["study", "probe"], "response", "sum")
    studies = [np.array(study.split(), int) for study, _ in counts.index]
    lengths, (no, yes) = np.array([len(study) for study in studies]), counts.to_numpy().T
    starts = np.cumsum(lengths) - lengths
    started = time.perf_counter()
    gaps = (x[np.concatenate(studies)] - x[counts.index.get_level_values("probe")].repeat(lengths, 0)) ** 2

    def loss(theta: Floats) -> tuple[float, Floats]:
        """theta is sensitivity² × attention by dimension, then the log criterion."""
        distances = np.sqrt(gaps @ theta[:-1] + 1e-300)
        similarities = np.exp(-distances)
        familiarity = np.add.reduceat(similarities, starts)
        log_odds = np.log(familiarity) - theta[-1]
        slope = (no + yes) / (1 + np.exp(-log_odds)) - yes
        by_weight = -0.5 * ((slope / familiarity).repeat(lengths) * similarities / distances) @ gaps
        return float((no + yes) @ np.logaddexp(0, log_odds) - yes @ log_odds), np.append(by_weight, -slope.sum())

    bounds = [(1e-9, None)] * DIMENSIONS + [(None, None)]
    nll = min(minimize(loss, np.r_[[start] * DIMENSIONS, 0], jac=True, method="L-BFGS-B", bounds=bounds).fun for start in (0.5, 3, 20))
    return {"nll": round(nll, 2), "seconds": time.perf_counter() - started}


if __name__ == "__main__":
    if sys.argv[1] == "inputs":
        write(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    else:
        print(json.dumps(fit(Path(sys.argv[2]))))
