"""Prints the seconds that one load or save takes, for bench/files."""

import sys
import time

import numpy as np
from safetensors.numpy import load_file, save_file

mebibytes, action, path = sys.argv[1:]
if action != "load":
    array = np.random.default_rng(1).random((int(mebibytes), 1 << 18), np.float32)
start = time.perf_counter()
if action == "load":
    loaded = np.load(path) if path.endswith(".npy") else load_file(path)
elif path.endswith(".npy"):
    np.save(path, array)
else:
    save_file({"array": array}, path)
print(time.perf_counter() - start)
