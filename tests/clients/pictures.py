"""Writes pictures of noise, and what Pillow makes of them with torchvision's sizes and offsets."""

import struct
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

random = np.random.default_rng(1)
folder = Path("pictures")
folder.mkdir()


def noise(width, height):
    return Image.fromarray(random.integers(0, 256, (height, width, 3), dtype=np.uint8))


sizes = [(20, 20), (20, 21), (23, 20), (25, 20), (1, 1), (7, 300), (640, 480)]
for i, size in enumerate(sizes + random.integers(5, 120, (11, 2)).tolist()):
    noise(*size).save(folder / f"png_size{i}.png")
noise(40, 31).convert("L").save(folder / "png_grey.png")
noise(33, 50).convert("P").save(folder / "png_palette.png")
for orientation in range(1, 9):
    exif = Image.Exif()
    exif[0x0112] = orientation
    exif.endian = "<>"[orientation % 2]
    picture = noise(20, 30) if orientation < 5 else noise(30, 20)
    picture.save(folder / f"png_turn{orientation}.png", exif=exif)
    # The standard has the tag as a short, and some programs write a long.
    as_long = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x0112, 4, 1, orientation, 0)
    picture.save(folder / f"jpg_turn{orientation}.jpg", exif=as_long if orientation == 6 else exif, subsampling=0)


def cropped(picture, shorter, resample):
    width, height = (int(shorter * side / min(picture.size)) for side in picture.size)
    left, top = round((width - 20) / 2), round((height - 20) / 2)
    return np.asarray(picture.resize((width, height), resample).crop((left, top, left + 20, top + 20)))


def save(name, pattern, convert):
    paths = sorted(folder.glob(pattern))
    rows = [convert(ImageOps.exif_transpose(Image.open(path)).convert("RGB")).ravel() / 255 for path in paths]
    np.savez(name, features=np.stack(rows), ids=[path.stem for path in paths])


save("plain", "*", lambda picture: cropped(picture, 20, Image.BILINEAR).transpose(2, 0, 1))
save("bicubic", "*", lambda picture: cropped(picture, 23, Image.BICUBIC).transpose(2, 0, 1))
save("last", "*", lambda picture: cropped(picture, 20, Image.BILINEAR))
save("upright", "png_turn*", np.asarray)
