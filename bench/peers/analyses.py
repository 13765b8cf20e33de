"""Times the analyses around a fit in vectorized NumPy and SciPy.

    analyses.py inputs WORK FOLDER ROWS COLUMNS    writes simulated inputs as .npy
    analyses.py time WORK FOLDER ROWS COLUMNS      times the computation alone

The JSON has the seconds, and a figure of the result that catdb's must agree with.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, special
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist, squareform

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
SmallInts: TypeAlias = NDArray[np.int8]
RANDOM = np.random.default_rng(0)
ANSWERS, PARTICIPANTS, AXES, CATEGORIES = 50, 20, 9, 10


def inputs(work: str, rows: int, columns: int) -> dict[str, Floats | Ints]:
    if work in ("evaluate", "simulate"):
        logits = RANDOM.normal(0, 3, (rows, columns))
        return {"logits": logits, "counts": RANDOM.multinomial(ANSWERS, special.softmax(logits, axis=1))}
    if work in ("pca", "lda"):
        labels = np.arange(rows) % CATEGORIES
        points = RANDOM.normal(size=(rows, columns)) + RANDOM.normal(0, 0.3, (CATEGORIES, columns))[labels]
        return {"features": points / np.sqrt(np.arange(1, columns + 1)), "labels": labels}
    if work == "mds":
        distances = pdist(RANDOM.normal(size=(rows, columns)))
        ratings = np.exp(-distances / 2) + RANDOM.normal(0, 0.05, distances.shape)
        return {"pairs": np.column_stack([*np.triu_indices(rows, 1), ratings])}
    return {}


def centred_ranks(x: Floats | Ints | SmallInts) -> Floats:
    """Twice the average ranks along the first axis, centred. For ten categories, comparing beats sorting."""
    ranks = np.zeros(x.shape, np.int16)
    for other in x:
        ranks += x > other
        ranks -= x < other
    return np.asarray(ranks, np.float64)


def spearman(x: Floats | Ints | SmallInts, y: Floats | Ints | SmallInts) -> Floats:
    a, b = centred_ranks(x), centred_ranks(y)
    dot = "i...,i...->..."
    return np.asarray(np.einsum(dot, a, b) / np.sqrt(np.einsum(dot, a, a) * np.einsum(dot, b, b)))


def reliabilities(counts: Ints) -> Floats:
    """counts is categories × stimuli. Each stimulus's answers are halved 100 times."""
    half: SmallInts = np.zeros((*counts.shape, 100), np.int8)
    left = counts.sum(0)
    wanted = np.repeat(left[:, None] // 2, 100, axis=1)
    for category, n in enumerate(counts):
        left = left - n
        some = n > 0
        half[category, some] = RANDOM.hypergeometric(n[some, None], left[some, None], wanted[some])
        wanted -= half[category]
    rest: SmallInts = counts.astype(np.int8)[..., None] - half
    r = np.maximum(np.nanmean(spearman(half, rest), axis=1), 0)
    return np.asarray(2 * r / (1 + r))


def evaluate(logits: Floats, counts: Ints) -> float:
    log_p = special.log_softmax(logits, axis=1)
    p, n, stimuli = np.exp(log_p), counts.sum(1), np.arange(len(counts))
    observed, smoothed = counts / n[:, None], (counts + 1) / (n + counts.shape[1])[:, None]
    entropy = special.entr(smoothed).sum(1)
    band = np.digitize(entropy, entropy.min() + np.ptp(entropy) * np.array([0.25, 0.5]))
    order, second = np.argsort(-p, axis=1), np.sort(counts, axis=1)[:, -2]
    columns = np.ascontiguousarray(counts.T)
    rank, ceiling = spearman(columns, np.where(p < 0.04, 0, p).T.copy()), reliabilities(columns)
    top, runner_up, nll = counts[stimuli, order[:, 0]], counts[stimuli, order[:, 1]] == second, -(counts * log_p).sum(1)
    scores = [
        (np.nanmean(rank[s]), nll[s].sum(), np.sqrt(np.mean((p[s] - observed[s]) ** 2)), np.corrcoef(p[s].ravel(), observed[s].ravel()),
         top[s].sum() / n[s].sum(), runner_up[s & (second > 0)].sum() / (s & (second > 0)).sum(), np.nanmean(ceiling[s]))
        for s in (band >= 0, band == 0, band == 1, band == 2) if s.any()
    ]
    return float(scores[0][0])


def simulate(logits: Floats, counts: Ints) -> float:
    drawn = RANDOM.multinomial(counts.sum(1), special.softmax(logits, axis=1), size=(PARTICIPANTS, len(counts)))
    return float(drawn[drawn.nonzero()].sum())


def leading(a: Floats, k: int) -> tuple[Floats, Floats]:
    values, vectors = eigsh(a, k, which="LA", tol=1e-9) if len(a) > 200 else np.linalg.eigh(a)
    return np.asarray(values[-k:]), np.asarray(vectors[:, -k:])


def pca(features: Floats, labels: Ints) -> float:
    x = features - features.mean(0)
    scatter = x.T @ x
    return float(np.square(x @ leading(scatter, AXES)[1]).sum() / np.trace(scatter))


def lda(features: Floats, labels: Ints) -> float:
    member = np.eye(CATEGORIES)[labels]
    sizes = member.sum(0)[:, None]
    x = features - features.mean(0)
    between = member.T @ x / np.sqrt(sizes)
    within = (x.T @ x - between.T @ between) / (len(x) - CATEGORIES)
    solved = linalg.cho_solve(linalg.cho_factor(within, overwrite_a=True, check_finite=False), between.T, check_finite=False)
    ratios, mixes = leading(between @ solved, AXES)
    return float(np.var(x @ (solved @ mixes[:, -1] / np.sqrt(ratios[-1])), ddof=1))


def majorize(x: Floats, order: Ints) -> float:
    previous, targets = np.inf, np.empty(len(order))
    for step in range(5000):
        distances = pdist(x)
        targets[order] = optimize.isotonic_regression(distances[order]).x
        size = targets @ targets
        stress = 1 - size / (distances @ distances)
        if step > 1 and previous - stress <= 1e-8 * stress:
            break
        pulls = squareform(targets / distances, checks=False)
        x, previous = (pulls.sum(1)[:, None] * x - pulls @ x) * (np.sqrt(len(order) / size) / len(x)), stress
    return float(np.sqrt(stress))


def mds(pairs: Floats, dimensions: int) -> float:
    """Non-metric SMACOF, with catdb's starts and tolerance."""
    ratings = pairs[:, 2]
    squares = squareform((ratings.max() + np.ptp(ratings) / 10 - ratings) ** 2)
    values, vectors = leading((squares.mean(0) + squares.mean(0)[:, None] - squares.mean() - squares) / 2, dimensions)
    others = RANDOM.normal(size=(min(max(20000 // len(ratings), 1), 16) - 1, *vectors.shape))
    order = np.argsort(-ratings)
    return min(majorize(x, order) for x in (vectors * np.sqrt(values), *others))


def draw_complex(dimensions: int, rows: int) -> NDArray[np.float32]:
    """Rows alternate between two categories of two Gaussian components each."""
    df = dimensions + 20
    roots = np.triu(RANDOM.standard_normal((4, dimensions, dimensions), np.float32), 1)
    roots[:, range(dimensions), range(dimensions)] = np.sqrt(RANDOM.chisquare(df - np.arange(dimensions), (4, dimensions)))
    x = RANDOM.standard_normal((4, rows // 4, dimensions), np.float32) @ (roots / df**0.5) + RANDOM.standard_normal((4, 1, dimensions), np.float32)
    return np.asarray(x.transpose(1, 0, 2).reshape(rows, dimensions))


def accuracies(x: NDArray[np.float32], sizes: list[int]) -> list[tuple[float, float]]:
    training = 2 * max(sizes)
    signs, norms = np.resize(np.array([1, -1], np.float32), len(x)), np.square(x).sum(1)
    distances = x @ (-2 * x[:training].T) + norms[:training] + norms[:, None]
    scores = []
    for members in (2 * size for size in sizes):
        own, fresh = distances[:members, :members].copy(), distances[training:, :members]
        least = 0.25 * members * (members - 1) / float(own.sum())
        np.fill_diagonal(own, np.inf)
        own -= own.min(1, keepdims=True)
        own *= -least
        weights, evidence = np.exp(own, out=own), np.empty((12, members), np.float32)
        for row in evidence:
            np.dot(weights, signs[:members], out=row)
            weights *= weights
        best = least * 2 ** int((evidence * signs[:members] > 0).sum(1).argmax())
        exemplar = np.exp((fresh - fresh.min(1, keepdims=True)) * -best) @ signs[:members]
        prototype = (x[training:] - x[:members].mean(0)) @ (signs[:members] @ x[:members])
        scores.append((float(np.mean(prototype * signs[training:] > 0)), float(np.mean(exemplar * signs[training:] > 0))))
    return scores


def dimensionality_simulation(draws: int, greatest_size: int) -> float:
    sizes = [2**power for power in range(2, greatest_size.bit_length())]
    scores = [accuracies(draw_complex(2**power, 2 * greatest_size + 200), sizes) for power in range(1, 8) for _ in range(draws)]
    return float(np.mean(scores, axis=(0, 1))[1])


def main(mode: str, work: str, folder: Path, rows: int, columns: int) -> dict[str, float]:
    if mode == "inputs":
        for name, array in inputs(work, rows, columns).items():
            np.save(folder / name, array)
        return {}
    given = {file.stem: np.load(file) for file in folder.glob("*.npy")}
    works: dict[str, Callable[[], float]] = {
        "evaluate": lambda: evaluate(**given),
        "simulate": lambda: simulate(**given),
        "pca": lambda: pca(**given),
        "lda": lambda: lda(**given),
        "mds": lambda: mds(given["pairs"], columns),
        "dimensionality_simulation": lambda: dimensionality_simulation(rows, columns),
    }
    times: list[float] = []
    while len(times) < 21 and sum(times) < 2:
        started = time.perf_counter()
        figure = works[work]()
        times.append(time.perf_counter() - started)
    return {"seconds": float(np.median(times)), "figure": figure}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]), int(sys.argv[5]))))
