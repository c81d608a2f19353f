"""examples/knn in PyTorch, to time beside it: python3 bench/knn.py [device [folder]]"""

import gzip
import sys
import time

import torch

device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
folder = sys.argv[2] if len(sys.argv) > 2 else "/usr/share/datasets/fashion-mnist"


def read(name, header):
    with gzip.open(f"{folder}/{name}-ubyte.gz") as file:
        return torch.frombuffer(bytearray(file.read()), dtype=torch.uint8, offset=header)


images = [read(f"{name}-images-idx3", 16) for name in ("train", "t10k")]
labels, truth = (read(f"{name}-labels-idx1", 8).to(device) for name in ("train", "t10k"))
start = time.perf_counter()
known, unknown = (pixels.to(device).view(-1, 784).float() - 128 for pixels in images)
half_norms = known.square().sum(1) / 2
right = 0
for batch, wanted in zip(unknown.split(1000), truth.split(1000)):
    nearest = (half_norms - batch @ known.T).argmin(1)
    right += (labels[nearest] == wanted).sum().item()
print(f"{right} of {len(truth)} right in {time.perf_counter() - start:.2f} s on {device}")
