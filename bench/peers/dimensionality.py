"""The simulation of prototype and exemplar accuracy against dimensionality."""

import numpy as np
from arrays import RANDOM, Singles


def draw_complex(dimensions: int, rows: int) -> Singles:
    """Rows alternate between two categories of two Gaussian components each."""
    df = dimensions + 20
    roots = np.triu(RANDOM.standard_normal((4, dimensions, dimensions), np.float32), 1)
    roots[:, range(dimensions), range(dimensions)] = np.sqrt(RANDOM.chisquare(df - np.arange(dimensions), (4, dimensions)))
    x = RANDOM.standard_normal((4, rows // 4, dimensions), np.float32) @ (roots / df**0.5) + RANDOM.standard_normal((4, 1, dimensions), np.float32)
    return np.asarray(x.transpose(1, 0, 2).reshape(rows, dimensions))


def accuracies(x: Singles, sizes: list[int]) -> list[tuple[float, float]]:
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
