"""Writes made-up variables to the current folder as MAT-files."""

import numpy as np
from scipy import io, sparse


def cells(rows: list[list[object]]) -> np.ndarray:
    array = np.empty((len(rows), len(rows[0])), dtype=object)
    for i, j in np.ndindex(array.shape):
        array[i, j] = rows[i][j]
    return array


trials = np.array(
    [(1.0, "f", [3.0, 5.0], {"x": 1.0}, np.eye(2)), (2.0, np.empty((0, 0)), [7.0], {"x": 2.0}, np.eye(2))],
    dtype=[(name, object) for name in ("id", "key", "study", "at", "image")],
)
variables = {
    "matrix": np.array([[0.1, np.nan, 3], [4, 5, -np.inf]]),
    "single": np.array([0.1, 2], dtype=np.float32),
    "ints": {name: np.array([np.iinfo(name).min, np.iinfo(name).max], dtype=name) for name in ("int8", "uint16", "int32", "int64", "uint64")},
    "truths": np.array([[True], [False]]),
    "padded": np.array(["ant", "café", "猫"]),
    "keys": np.array(["f", " "]),
    "words": cells([["ant", "", "🐈 x "]]),
    "sheet": cells([["id", "rt", "key"], ["a", 0.5, 1.0], ["b", np.nan, "j"]]),
    "columns": {
        "subject": "p1",
        "rt": [0.5, 0.6, 0.7],
        "key": cells([["f"], ["j"], ["f"]]),
        "xy": np.arange(6.0).reshape(3, 2),
        "screen": [800, 600],
    },
    "trials": trials,
    "study": {"title": "pilot", "blocks": cells([[np.eye(2), 2 * np.eye(2)]])},
    "thin": sparse.csc_array(np.array([[0, 2.5], [1, 0], [0, 0]])),
    "wave": np.array([1j]),
    "cube": np.zeros((2, 2, 2)),
    "nothing": np.empty((0, 0)),
}
io.savemat("plain.mat", variables)
io.savemat("compressed.mat", variables, do_compression=True, oned_as="column", long_field_names=True)
io.savemat("loose.mat", {"stimulus": [3, 4], "rt": [0.5, 0.6], "subject": 7})
io.savemat("version4.mat", {"x": np.eye(9)}, format="4")
io.savemat("sparse.mat", {"x": sparse.csc_array((2_000_000_000, 2))})
