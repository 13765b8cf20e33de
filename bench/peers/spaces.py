"""Projections and scaling."""

from collections.abc import Callable

import numpy as np
from arrays import RANDOM, Floats, Ints
from scipy import linalg, optimize, special, stats
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist, squareform

AXES, CATEGORIES = 9, 10
RATINGS = 2  # of each pair
KNOTS, PIECES = 4, 9  # to a root mean square distance, and in all

# A curve is fitted to distances. It returns its squared error, and half of that's slope in each distance.
Curve = Callable[[Floats], tuple[float, Floats]]


def labelled_points(stimuli: int, dimensions: int) -> dict[str, Floats | Ints]:
    labels = np.arange(stimuli) % CATEGORIES
    points = RANDOM.normal(size=(stimuli, dimensions)) + RANDOM.normal(0, 0.3, (CATEGORIES, dimensions))[labels]
    return {"features": points / np.sqrt(np.arange(1, dimensions + 1)), "labels": labels}


def rated_pairs(stimuli: int, dimensions: int) -> dict[str, Floats | Ints]:
    distances = pdist(RANDOM.normal(size=(stimuli, dimensions)))
    ratings = np.exp(-distances / 2) + RANDOM.normal(0, 0.05, (RATINGS, len(distances)))
    return {"pairs": np.column_stack([*np.tile(np.triu_indices(stimuli, 1), RATINGS), ratings.ravel()])}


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


def spline_basis() -> Floats:
    """For each piece, the coefficients of 1, t and t squared in each knot's ramp and in the intercept."""
    starts = np.eye(PIECES) / KNOTS
    ends = starts[np.minimum(np.arange(PIECES) + 1, PIECES - 1)]
    rises = (starts + ends) / 2
    basis = np.zeros((PIECES, 3, PIECES + 1))
    basis[:, :, :-1] = np.stack([rises.cumsum(0) - rises, starts, (ends - starts) / 2], 1)
    basis[:, 0, -1] = 1
    return basis


def line(values: Floats, intercept: bool) -> Curve:
    def fit(distances: Floats) -> tuple[float, Floats]:
        centred = distances - distances.mean() if intercept else distances
        slope = (centred @ values) / (centred @ centred)
        residuals = slope * centred - values
        return float(residuals @ residuals), slope * residuals

    return fit


def spline(values: Floats, stiffness: float) -> Curve:
    basis, bends = spline_basis(), np.diff(np.eye(PIECES + 1)[:-1], axis=0)

    def fit(distances: Floats) -> tuple[float, Floats]:
        t = distances * KNOTS
        piece = np.minimum(t.astype(np.intp), PIECES - 1)
        t -= piece
        square, valued = t * t, t * values
        sums = np.array([np.bincount(piece, w, PIECES) for w in (None, t, square, square * t, square * square, values, valued, valued * t)]).T
        gram = (basis.transpose(0, 2, 1) @ sums[:, [[0, 1, 2], [1, 2, 3], [2, 3, 4]]] @ basis).sum(0) + stiffness * bends.T @ bends
        right = np.einsum("pij,pi->j", basis, sums[:, 5:])
        # With the intercept taken out, only slopes are left, which must not be negative.
        share = gram[-1, :-1] / gram[-1, -1]
        root = linalg.cholesky(gram[:-1, :-1] - np.outer(share, gram[-1, :-1]))
        slopes = optimize.nnls(root, linalg.solve_triangular(root, right[:-1] - share * right[-1], trans="T"))[0]
        weights = np.append(slopes, right[-1] / gram[-1, -1] - share @ slopes)
        constant, linear, quadratic = (row.take(piece) for row in (basis @ weights).T)
        quadratic *= t
        linear += quadratic
        residuals = constant + t * linear - values
        return float(residuals @ residuals + stiffness * np.square(bends @ weights).sum()), KNOTS * residuals * (linear + quadratic)

    return fit


def size(x: Floats) -> float:
    return float(np.sqrt(2 * x.var(0, ddof=1).sum()))


def descend(start: Floats, curve: Curve, tolerance: float) -> tuple[float, Floats]:
    count = len(start) * (len(start) - 1) / 2

    def misfit(flat: Floats) -> tuple[float, Floats]:
        x = flat.reshape(start.shape)
        unit = size(x)
        x = (x - x.mean(0)) / unit
        distances = np.sqrt(pdist(x, "sqeuclidean") + 1e-5)
        loss, slopes = curve(distances)
        pulls = squareform(slopes / distances, checks=False)
        gradient = pulls.sum(1)[:, None] * x - pulls @ x
        gradient -= x * (np.vdot(gradient, x) / np.vdot(x, x))
        return loss / count, gradient.ravel() * (2 / count / unit)

    found = optimize.minimize(misfit, start.ravel() / size(start), jac=True, method="L-BFGS-B", options={"ftol": tolerance, "gtol": 0})
    return found.fun, found.x.reshape(start.shape)


def mds(pairs: Floats, dimensions: int) -> float:
    """Least squares on the normal scores of the ratings, with catdb's curve, starts and tolerances. Returns the stress."""
    ratings = pairs[:, 2].reshape(RATINGS, -1)
    values = special.ndtri(stats.rankdata(-ratings, axis=None) / (ratings.size + 1)).reshape(ratings.shape).mean(0)
    values = (values - values.mean()) / values.std()
    positive = values - values.min() + np.ptp(values) / 10
    squares = squareform(positive**2)
    sizes, vectors = leading((squares.mean(0) + squares.mean(0)[:, None] - squares.mean() - squares) / 2, dimensions)
    others = RANDOM.normal(size=(min(max(20000 // len(values), 1), 16) - 1, *vectors.shape))
    starts = [vectors * np.sqrt(sizes), *(descend(x, line(positive, False), 1e-5)[1] for x in others)]
    loss, x = min((descend(x, line(values, True), 1e-5) for x in starts), key=lambda found: found[0])
    variance = loss * len(values) / (len(values) - x.size + dimensions * (dimensions + 1) / 2)
    distances = pdist(descend(x, spline(values, 4 * variance), 1e-9)[1])[np.argsort(-ratings.mean(0))]
    return float(np.linalg.norm(distances - optimize.isotonic_regression(distances).x) / np.linalg.norm(distances))
