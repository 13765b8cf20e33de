"""An exemplar model's probabilities for new stimuli: float32 matrix products, a cached block at a time."""

import numpy as np
import torch
from arrays import RANDOM, Floats, Ints, Singles

CATEGORIES, BLOCK = 4, 256


def inputs(stimuli: int, dimensions: int) -> dict[str, Singles | Floats | Ints]:
    labels = np.arange(stimuli) * CATEGORIES // stimuli
    remembered, fresh = (RANDOM.normal(size=(2, stimuli, dimensions)) + RANDOM.normal(0, 0.3, (CATEGORIES, dimensions))[labels]).astype(np.float32)
    return {"features": remembered, "labels": labels, "fresh": fresh}


def predict(features: Singles, labels: Ints, fresh: Singles) -> float:
    """Sensitivity is 4, and attention even."""
    x, weight, sizes = torch.from_numpy(features), 4 / features.shape[1], np.bincount(labels).tolist()
    norms, scaled = -weight * (x * x).sum(1), 2 * weight * x.T
    sums = []
    for block in torch.from_numpy(fresh).split(BLOCK):
        exponents = torch.addmm(norms, block, scaled)
        exponents.sub_(exponents.amax(1, keepdim=True)).clamp_(min=-40).exp_()
        sums.append(torch.stack([part.sum(1) for part in exponents.split(sizes, 1)], 1))
    summed = torch.cat(sums)
    return float((summed / summed.sum(1, keepdim=True)).square().mean())
