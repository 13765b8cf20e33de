"""Writes a simulated categorization study, in the files that catdb and the peers read.

    python simulate.py FOLDER STIMULI DIMENSIONS CATEGORIES

Categories are overlapping Gaussians. Each stimulus gets 50 answers from a prototype model with uneven attention.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def main() -> None:
    folder = Path(sys.argv[1])
    stimuli, dimensions, categories = map(int, sys.argv[2:])
    random = np.random.default_rng(1)
    centres = random.normal(size=(categories, dimensions)) * min(1, 3 / dimensions**0.5)
    labels = np.arange(stimuli) % categories
    features = centres[labels] + random.normal(size=(stimuli, dimensions))
    weights = random.exponential(0.25, dimensions)
    evidence = 2 * (features * weights) @ centres.T - centres**2 @ weights
    odds = np.exp(evidence - evidence.max(1, keepdims=True))
    counts = random.multinomial(50, odds / odds.sum(1, keepdims=True))

    names = np.array([f"c{c:04}" for c in range(categories)])
    stimulus, response = counts.nonzero()
    np.save(folder / "features.npy", features.astype(np.float32))
    np.save(folder / "counts.npy", counts)
    pd.DataFrame({"stimulus": range(stimuli), "category": names[labels]}).to_csv(folder / "labels.csv", index=False)
    judgments = {"stimulus": stimulus, "response": names[response], "n": counts[stimulus, response]}
    pd.DataFrame(judgments).to_csv(folder / "judgments.csv", index=False)


if __name__ == "__main__":
    main()
