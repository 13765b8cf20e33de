"""Projections and scaling."""

import numpy as np
from arrays import RANDOM, Floats, Ints
from scipy import linalg, optimize
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist, squareform

AXES, CATEGORIES = 9, 10


def labelled_points(stimuli: int, dimensions: int) -> dict[str, Floats | Ints]:
    labels = np.arange(stimuli) % CATEGORIES
    points = RANDOM.normal(size=(stimuli, dimensions)) + RANDOM.normal(0, 0.3, (CATEGORIES, dimensions))[labels]
    return {"features": points / np.sqrt(np.arange(1, dimensions + 1)), "labels": labels}


def rated_pairs(stimuli: int, dimensions: int) -> dict[str, Floats | Ints]:
    distances = pdist(RANDOM.normal(size=(stimuli, dimensions)))
    ratings = np.exp(-distances / 2) + RANDOM.normal(0, 0.05, distances.shape)
    return {"pairs": np.column_stack([*np.triu_indices(stimuli, 1), ratings])}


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
