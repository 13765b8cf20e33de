"""SUSTAIN or the rational model for each participant and condition: Numba kernels under SciPy's differential evolution.

    python clusters.py FOLDER sustain|rational

Features must be 0 or 1. The bounds are catdb's defaults. Each generation is one call of a kernel, and every core has a
process. Prints one line of JSON, whose time leaves out reading and compiling.
"""

import json
import math
import multiprocessing
import sys
import time
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from arrays import Floats, Ints
from scipy.optimize import differential_evolution

TIE = 1 - 1e-12
FAST = {"contract", "reassoc", "arcp", "nsz"}
Trials = tuple[Floats, Ints, Ints, int]  # stimuli, feedback, responses, the number of categories


@numba.njit(fastmath=FAST, error_model="numpy", inline="always")  # type: ignore[untyped-decorator]
def oldest_best(scores: Floats, count: int) -> int:
    best = 0.0
    for j in range(count):
        best = max(best, scores[j])
    winner = 0
    while scores[winner] < best * TIE:
        winner += 1
    return winner


@numba.njit(fastmath=FAST, error_model="numpy", inline="always")  # type: ignore[untyped-decorator]
def surprise(logits: Floats, response: int) -> float:
    total = 1.0
    for c in range(len(logits)):
        if c != response:
            total += math.exp(min(logits[c] - logits[response], 700.0))
    return math.log(total)


@numba.njit(fastmath=FAST, error_model="numpy")  # type: ignore[untyped-decorator]
def sustain(points: Floats, x: Floats, feedback: Ints, response: Ints, categories: int) -> Floats:
    """A column of points is ln of focus, competition, learning_rate and decisiveness."""
    trials, dims = x.shape
    nll = np.zeros(points.shape[1])
    z, w, label = np.empty((trials, dims)), np.empty((trials, categories)), np.empty(trials, np.int64)
    h, tuning, share, logits = np.empty(trials), np.empty(dims), np.empty(dims), np.empty(categories)
    for p in range(len(nll)):
        focus, competition, rate, decisiveness = np.exp(points[:, p])
        tuning[:] = 1.0
        count = 0
        for t in range(trials):
            total = 0.0
            for k in range(dims):
                share[k] = tuning[k] ** focus
                total += share[k]
            inhibition, output, m = 0.0, 0.0, 0
            for j in range(count):
                near = 0.0
                for k in range(dims):
                    gap = abs(x[t, k] - z[j, k])
                    near += share[k] * (math.exp(-tuning[k] * gap) if gap > 0 else 1.0)
                h[j] = near / total
                inhibition += h[j] ** competition
            if count > 0:
                m = oldest_best(h, count)
                output = h[m] ** (1 + competition) / inhibition
            for c in range(categories):
                logits[c] = decisiveness * output * w[m, c] if count > 0 else 0.0
            nll[p] += surprise(logits, response[t])
            if count == 0 or label[m] != feedback[t]:
                z[count], w[count], label[count], h[count] = x[t], 0.0, feedback[t], 1.0
                count += 1
                m, output = oldest_best(h, count), 1 / (inhibition + 1)
            for c in range(categories):
                o = w[m, c] * output
                w[m, c] += rate * output * (max(1 - o, 0.0) if c == feedback[t] else min(-o, 0.0))
            for k in range(dims):
                reach = tuning[k] * abs(x[t, k] - z[m, k])
                tuning[k] += rate * (math.exp(-reach) * (1 - reach) if reach > 0 else 1.0)
                z[m, k] += rate * (x[t, k] - z[m, k])
    return nll


@numba.njit(fastmath=FAST, error_model="numpy")  # type: ignore[untyped-decorator]
def rational(points: Floats, x: Floats, feedback: Ints, response: Ints, categories: int) -> Floats:
    """A column of points is coupling and ln gamma. Each cluster keeps its probabilities, which change only when it wins."""
    trials, dims = x.shape
    nll = np.zeros(points.shape[1])
    n, ones, labels = np.empty(trials + 1), np.empty((dims, trials + 1)), np.empty((categories, trials + 1))
    chance, label_chance = np.empty((dims, 2, trials + 1)), np.empty((categories, trials + 1))
    q, logits = np.empty(trials + 1), np.empty(categories)
    for p in range(len(nll)):
        coupling, gamma = points[0, p], math.exp(points[1, p])
        n[:], ones[:], labels[:], chance[:], label_chance[:] = 0.0, 0.0, 0.0, 0.5, 1 / categories
        count = 1
        for t in range(trials):
            for j in range(count):
                q[j] = coupling * n[j]
            q[count - 1] = max(1 - coupling, 1e-100)
            for k in range(dims):
                own = chance[k, int(x[t, k])]
                for j in range(count):
                    q[j] *= own[j]
            for c in range(categories):
                total = 0.0
                for j in range(count):
                    total += q[j] * label_chance[c, j]
                logits[c] = gamma * math.log(total)
            nll[p] += surprise(logits, response[t])
            for j in range(count):
                q[j] *= label_chance[feedback[t], j]
            m = oldest_best(q, count)
            count += m == count - 1
            n[m] += 1
            labels[feedback[t], m] += 1
            for c in range(categories):
                label_chance[c, m] = (labels[c, m] + 1) / (n[m] + categories)
            for k in range(dims):
                ones[k, m] += x[t, k]
                chance[k, 1, m] = (ones[k, m] + 1) / (n[m] + 2)
                chance[k, 0, m] = 1 - chance[k, 1, m]
    return nll


KERNEL, BOUNDS = {
    "sustain": (sustain, np.log([(0.01, 30), (0.01, 30), (1e-4, 1), (0.01, 100)])),
    "rational": (rational, np.array([(0, 1), np.log([0.05, 20])])),
}[sys.argv[2]]


def fit(trials: Trials) -> float:
    """SciPy's default tolerance, 1% of the nll, stops far too soon, and its polishing needs a gradient."""
    best = differential_evolution(KERNEL, BOUNDS, args=trials, vectorized=True, updating="deferred", tol=0, atol=0.02, maxiter=60, polish=False, seed=1)
    return float(best.fun)


def read(folder: Path) -> list[Trials]:
    features = pd.read_csv(folder / "features.csv", index_col="stimulus")
    judgments = pd.read_csv(folder / "judgments.csv").sort_values("trial")
    categories = pd.Index(sorted(judgments.feedback.unique()))
    return [
        (np.ascontiguousarray(features.loc[own.stimulus], float), categories.get_indexer(own.feedback), categories.get_indexer(own.response), len(categories))
        for _, own in judgments.groupby(["participant", "condition"])
    ]


def main() -> None:
    sequences = read(Path(sys.argv[1]))
    fit(sequences[0])
    with multiprocessing.get_context("fork").Pool() as pool:
        started = time.perf_counter()
        nll = sum(pool.map(fit, sequences, 4))
        print(json.dumps({"nll": nll, "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main()
