"""Writes files with NumPy and safetensors, and compares copies of them bit for bit."""

import io
import itertools
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors
from safetensors.numpy import save_file

TYPES = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()
SHAPES = [(), (0,), (7,), (2, 0, 3), (33, 4, 19), (1,) * 14 + (2, 3)]
ODD_NAME = "layer/0 'é' \"<&>\" \\ 世界\n"


def write(folder):
    rng, plain, varied = np.random.default_rng(1), {}, {}
    for code, (number, shape) in itertools.product(TYPES, enumerate(SHAPES)):
        bits = rng.integers(0, 2 if code == "b1" else 256, (*shape, int(code[1])), np.uint8)
        array = plain[f"{code}.{number}"] = bits.view(code).reshape(shape)
        for ending, order, version in itertools.product("<>", "CF", (1, 2, 3)):
            name = f"{code}-{number}-{ord(ending)}{order}{version}"
            varied[name] = array.astype(ending + code, order=order)
            with open(folder / f"{name}.npy", "wb") as file:
                np.lib.format.write_array(file, varied[name], (version, 0))
    varied[ODD_NAME] = np.arange(3)
    np.savez(folder / "stored.npz", **varied)
    np.savez_compressed(folder / "deflated.npz", **varied)
    np.savez(folder / "empty.npz")
    save_file(plain, folder / "plain.safetensors", {"format": "np"})
    save_file({}, folder / "empty.safetensors")
    halves = {"dtype": "bfloat16", "shape": [256, 256], "data": np.arange(1 << 16, dtype="<u2").tobytes()}
    safetensors.serialize_file({ODD_NAME: halves}, folder / "odd.safetensors", {ODD_NAME: ODD_NAME, "": ""})


def saved(array):
    out = io.BytesIO()
    np.save(out, array.astype(array.dtype.newbyteorder("<"), order="C"))
    return out.getvalue()


def contents(path):
    if path.suffix == ".npz":
        methods = {entry.compress_type for entry in zipfile.ZipFile(path).infolist()}
        return methods, {name: saved(array) for name, array in np.load(path).items()}
    return safetensors.safe_open(path, "np").metadata(), dict(safetensors.deserialize(path.read_bytes()))


def compare(originals, copies):
    paths = sorted(originals.iterdir())
    for path in paths:
        copy = copies / path.name
        if path.suffix == ".npy":
            assert copy.read_bytes() == saved(np.load(path)), path.name
        else:
            assert contents(copy) == contents(path), path.name
    assert (copies / "plain.safetensors").read_bytes() == (originals / "plain.safetensors").read_bytes()
    print(len(paths), "files agree")


{"write": write, "compare": compare}[sys.argv[1]](*map(Path, sys.argv[2:]))
