"""Each person's ratings of lists of six hues, in NumPy with gradients, under L-BFGS-B. Prints one line of JSON.

    ratings.py FOLDER unequal_variance|gcm_recognition
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arrays import Floats, Ints
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtr, ndtri


def bracket(theta: Floats, rating: Ints) -> Floats:
    """The criteria below and above each rating. theta is the lowest criterion, then the log of each gap."""
    cuts = np.r_[-1e6, np.cumsum(np.r_[theta[0], np.exp(theta[1:])]), 1e6]
    return np.stack([cuts[rating], cuts[rating + 1]])


def pull(theta: Floats, rating: Ints, by_bracket: Floats) -> Floats:
    """The gradient in theta, from that in the brackets."""
    by_cut = np.bincount(np.r_[rating, rating + 1], by_bracket.ravel())[1:-1]
    return np.asarray(np.cumsum(by_cut[::-1])[::-1] * np.r_[1, np.exp(theta[1:])])


def gaps(cuts: Floats) -> Floats:
    return np.asarray(np.r_[cuts[0], np.log(np.diff(cuts))])


def shares_below(rating: Ints) -> Floats:
    return np.asarray(np.cumsum(np.bincount(rating))[:-1] / len(rating))


def detection(rating: Ints, target: Ints) -> float:
    cells, n = np.unique(2 * rating + target, return_counts=True)
    start = np.r_[1, 0, gaps(ndtri(shares_below(rating)) + 0.5)]
    rating, target = cells // 2, cells % 2

    def loss(theta: Floats) -> tuple[float, Floats]:
        """theta is the separation, the log spread and the criteria."""
        spread = np.exp(theta[1] * target)
        z = (bracket(theta[2:], rating) - theta[0] * target) / spread
        p = np.maximum(ndtr(z[1]) - ndtr(z[0]), 1e-300)
        by_z = np.exp(-z * z / 2) / np.sqrt(2 * np.pi) * n / p * [[1], [-1]]
        by_cut = by_z / spread
        return -n @ np.log(p), np.r_[-by_cut.sum(0) @ target, -(by_z * z).sum(0) @ target, pull(theta[2:], rating, by_cut)]

    return float(minimize(loss, start, jac=True, method="L-BFGS-B").fun)


def familiarity(rating: Ints, distances: Floats) -> float:
    nearest = distances.min(1)
    beyond = distances - nearest[:, None]

    def loss(theta: Floats) -> tuple[float, Floats]:
        """theta is the log sensitivity and the log criteria."""
        sensitivity = np.exp(theta[0])
        similarities = np.exp(-sensitivity * beyond)
        total = similarities.sum(1)
        below = expit(bracket(theta[1:], rating) - np.log(total) + sensitivity * nearest)
        p = np.maximum(below[1] - below[0], 1e-300)
        by_cut = below * (1 - below) / p * [[1], [-1]]
        by_sensitivity = sensitivity * by_cut.sum(0) @ ((similarities * distances).sum(1) / total)
        return -np.log(p).sum(), np.r_[by_sensitivity, pull(theta[1:], rating, by_cut)]

    return float(minimize(loss, np.r_[-3, gaps(logit(shares_below(rating)))], jac=True, method="L-BFGS-B").fun)


def main(folder: Path, model: str) -> None:
    hue = pd.read_csv(folder / "features.csv", index_col="stimulus").hue.to_numpy()
    trials = pd.read_csv(folder / "trials.csv").query("set_size == 6")
    studied, probed = hue[np.array(trials.study.str.split().tolist(), int)], hue[trials.probe]
    people, rating, target = trials.groupby("participant").indices.values(), trials.rating.to_numpy(), trials.target.to_numpy()
    started, nll = time.perf_counter(), 0.0
    distances = 180 - np.abs(180 - np.abs(studied - probed[:, None]))
    for own in people:
        used = np.unique(rating[own], return_inverse=True)[1]
        nll += detection(used, target[own]) if model == "unequal_variance" else familiarity(used, distances[own])
    print(json.dumps({"nll": round(nll, 2), "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
