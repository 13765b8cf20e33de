"""Runs pictures through an ONNX network with ONNX Runtime, and saves its outputs.

    embed.py NETWORK IMAGES OUTPUT.npy BATCH
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def read(path: Path, side: int) -> NDArray[np.uint8]:
    from PIL import Image, ImageOps

    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    width, height = (int(side * length / min(picture.size)) for length in picture.size)
    left, top = round((width - side) / 2), round((height - side) / 2)
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR).crop((left, top, left + side, top + side)))


def main(network: str, source: Path, output: str, batch: int) -> None:
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(network)
    (given,) = session.get_inputs()
    if source.is_dir():
        with ThreadPoolExecutor() as pool:
            images = np.stack(list(pool.map(lambda path: read(path, given.shape[2]), sorted(source.iterdir()))))
    else:
        images = np.load(source)["images"]
    rows = []
    for first in range(0, len(images), batch):
        pixels = (images[first : first + batch].astype(np.float32) / 255 - MEAN) / STD
        rows.append(session.run(None, {given.name: np.ascontiguousarray(pixels.transpose(0, 3, 1, 2))})[0])
    np.save(output, np.concatenate(rows))


main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
