"""examples/knn and examples/cnn in eager PyTorch, to time beside them.

python3 bench/examples.py knn|cnn [device [folder]]
"""

import gzip
import sys
import time

import torch
from torch import nn

device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
folder = sys.argv[3] if len(sys.argv) > 3 else "/usr/share/datasets/fashion-mnist"
torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True


def read(name, header):
    with gzip.open(f"{folder}/{name}-ubyte.gz") as file:
        return torch.frombuffer(bytearray(file.read()), dtype=torch.uint8, offset=header)


images = [read(f"{name}-images-idx3", 16) for name in ("train", "t10k")]
labels, truth = (read(f"{name}-labels-idx1", 8).to(device).long() for name in ("train", "t10k"))


def knn():
    start = time.perf_counter()
    known, unknown = (pixels.to(device).view(-1, 784).float() - 128 for pixels in images)
    half_norms = known.square().sum(1) / 2
    right = 0
    for batch, wanted in zip(unknown.split(1000), truth.split(1000)):
        nearest = (half_norms - batch @ known.T).argmin(1)
        right += (labels[nearest] == wanted).sum().item()
    print(f"{right} of {len(truth)} right in {time.perf_counter() - start:.2f} s on {device}")


def cnn(epochs=3, batch=100):
    train, test = (pixels.to(device).view(-1, 1, 28, 28) / 128 - 0.5 for pixels in images)
    net = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(True), nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(True), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(True), nn.Linear(128, 10),
    ).to(device)
    optimiser = torch.optim.Adam(net.parameters(), 4e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * len(train) // batch)
    for epoch in range(epochs):
        start = time.perf_counter()
        for chosen in torch.randperm(len(train), device=device).split(batch):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(net(train[chosen]), labels[chosen])
            loss.backward()
            optimiser.step()
            schedule.step()
        loss.item()  # waits for the device
        seconds = time.perf_counter() - start
        with torch.no_grad():
            right = torch.cat([net(part).argmax(1) for part in test.split(batch)]) == truth
        print(f"epoch {epoch + 1}: {seconds:.2f} s on {device}, test accuracy {100 * right.float().mean():.2f}%")


{"knn": knn, "cnn": cnn}[sys.argv[1]]()
