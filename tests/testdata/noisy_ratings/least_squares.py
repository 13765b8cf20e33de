"""Prints the distances that fit the simulated ratings by least squares, searching from the true points."""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

here = Path(__file__).parent
truth = np.loadtxt(here / "truth.csv", delimiter=",", skiprows=1)[:, 1:]
a, b, ratings = np.loadtxt(here / "ratings.csv", delimiter=",", skiprows=1, dtype=int).T


def squared_error(parameters):
    intercept, x = parameters[0], parameters[1:].reshape(truth.shape)
    gaps = x[a - 1] - x[b - 1]
    distances = np.linalg.norm(gaps, axis=1)
    errors = ratings - (intercept - distances)
    pulls, gradient = gaps * (2 * errors / distances)[:, None], np.zeros_like(x)
    np.add.at(gradient, a - 1, pulls)
    np.add.at(gradient, b - 1, -pulls)
    return errors @ errors, np.append(-2 * errors.sum(), gradient)


found = minimize(squared_error, np.append(9, truth), jac=True, method="L-BFGS-B", options={"ftol": 1e-13})
print(found.fun, ",".join(map(str, pdist(found.x[1:].reshape(truth.shape)))))
