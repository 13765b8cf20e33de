"""The GCM with a Minkowski metric, a shape equal to it and even biases: a Numba kernel under SciPy's L-BFGS-B.

    python minkowski.py FEATURES.npy LABELS.csv COUNTS.npy METRIC

Each stimulus is left out of its own category. Prints one line of JSON, whose time leaves out compiling.
"""

import json
import sys
import time

import numba
import numpy as np
import pandas as pd
from arrays import Floats, Ints, Singles
from scipy.optimize import minimize

METRIC = np.float32(sys.argv[4])


@numba.njit(fastmath=True, inline="always")  # type: ignore[untyped-decorator]
def term(gap: np.float32) -> np.float32:
    """The metric is a constant when this is compiled, and a root is far quicker than a power."""
    size = np.abs(gap)
    return np.float32(size if METRIC == 1 else size * np.sqrt(size) if METRIC == 1.5 else size**METRIC)


@numba.njit(parallel=True, fastmath=True)  # type: ignore[untyped-decorator]
def loss(columns: Singles, labels: Ints, counts: Floats, weights: Singles) -> tuple[float, Floats]:
    """The nll and its gradient. columns is dimensions by stimuli, so that the inner loops vectorize."""
    dimensions, stimuli = columns.shape
    nll, gradient = np.zeros(stimuli), np.zeros((stimuli, dimensions))
    for i in numba.prange(stimuli):
        distance = np.zeros(stimuli, np.float32)
        for k in range(dimensions):
            row, weight = columns[k], weights[k]
            probe = row[i]
            for j in range(stimuli):
                distance[j] += weight * term(row[j] - probe)
        distance[i] = 1e30
        similarity = np.exp(np.maximum(distance.min() - distance, np.float32(-60)))
        sums = np.zeros(counts.shape[1])
        for j in range(stimuli):
            sums[labels[j]] += similarity[j]
        nll[i] = -(counts[i] * np.log(sums / sums.sum())).sum()
        slope = counts[i] / sums - counts[i].sum() / sums.sum()
        for j in range(stimuli):
            similarity[j] *= slope[labels[j]]
        for k in range(dimensions):
            row, total = columns[k], np.float32(0)
            probe = row[i]
            for j in range(stimuli):
                total += similarity[j] * term(row[j] - probe)
            gradient[i, k] = total
    return nll.sum(), gradient.sum(0)


def main() -> None:
    columns = np.ascontiguousarray(np.load(sys.argv[1]).T)
    labels = pd.factorize(pd.read_csv(sys.argv[2]).sort_values("stimulus").category, sort=True)[0]
    counts = np.load(sys.argv[3]).astype(np.float64)
    unit = 4 / (columns.std(1) ** METRIC).sum()

    def objective(scaled: Floats) -> tuple[float, Floats]:
        nll, gradient = loss(columns, labels, counts, (unit * scaled).astype(np.float32))
        return nll, unit * gradient

    start = np.ones(len(columns))
    objective(start)
    started = time.perf_counter()
    options = {"ftol": 1e-7, "maxcor": 30}
    fit = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(start), options=options)
    print(json.dumps({"nll": round(fit.fun, 2), "evaluations": fit.nfev, "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main()
