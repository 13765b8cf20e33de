"""Times the analyses around a fit, in vectorized NumPy, SciPy and PyTorch.

    analyses.py inputs WORK FOLDER ROWS COLUMNS    writes simulated inputs as .npy
    analyses.py time WORK FOLDER ROWS COLUMNS      times the computation alone

The JSON has the seconds, and a figure of the result that catdb's must agree with.
"""

import json
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import dimensionality
import numpy as np
import prediction
import scores
import spaces
from arrays import Floats, Ints, Singles


def main(mode: str, work: str, folder: Path, rows: int, columns: int) -> dict[str, float]:
    works: dict[str, tuple[Callable[[int, int], Mapping[str, Singles | Floats | Ints]], Callable[..., float]]] = {
        "predict": (prediction.inputs, prediction.predict),
        "predict_proba": (prediction.inputs, prediction.predict),
        "evaluate": (scores.inputs, scores.evaluate),
        "simulate": (scores.inputs, scores.simulate),
        "compare": (scores.inputs, scores.compare),
        "misfits": (scores.inputs, scores.misfits),
        "diagnostic_stimuli": (scores.inputs, scores.diagnostic_stimuli),
        "pca": (spaces.labelled_points, spaces.pca),
        "lda": (spaces.labelled_points, spaces.lda),
        "mds": (spaces.rated_pairs, lambda pairs: spaces.mds(pairs, columns)),
        "dimensionality_simulation": (lambda *_: {}, lambda: dimensionality.dimensionality_simulation(rows, columns)),
    }
    inputs, compute = works[work]
    if mode == "inputs":
        for name, array in inputs(rows, columns).items():
            np.save(folder / name, array)
        return {}
    given = {file.stem: np.load(file) for file in folder.glob("*.npy")}
    times: list[float] = []
    while len(times) < 21 and sum(times) < 2:
        started = time.perf_counter()
        figure = compute(**given)
        times.append(time.perf_counter() - started)
    return {"seconds": float(np.median(times)), "figure": figure}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]), int(sys.argv[5]))))
