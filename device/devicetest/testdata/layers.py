"""Writes layers.json: random inputs, and what PyTorch makes of them in float64.

Run it in this folder. The names and the order of the inputs match layers.go.
"""

import json

import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

torch.manual_seed(1)
cases = {}


def random(*shape):
    """Multiples of 1/64 below 2, which every float type holds exactly."""
    return torch.randint(-127, 128, shape).double() / 64


def record(name, function, *inputs):
    def plain(tensors):
        return [{"Shape": list(t.shape), "Values": [float(f"{v:.12g}") for v in t.flatten().tolist()]} for t in tensors]

    outputs = function(*[t.clone() for t in inputs])
    cases[name] = {"Inputs": plain(inputs), "Outputs": plain(outputs if isinstance(outputs, tuple) else [outputs])}


def recurrent(name, kind, steps, batch, features, hidden, lengths=None, **options):
    network = kind(features, hidden, **options).double()
    names = [name for name, _ in network.named_parameters()]
    lanes, parts = len(network.all_weights), 2 if kind is torch.nn.LSTM else 1

    def run(x, *rest):
        if lengths:
            x = pack_padded_sequence(x, lengths, enforce_sorted=False)
        y, final = torch.func.functional_call(network, dict(zip(names, rest[parts:])), (x, rest[:2] if parts == 2 else rest[0]))
        if lengths:
            y = pad_packed_sequence(y, total_length=steps)[0]
        return (y, *final) if parts == 2 else (y, final)

    states = [random(lanes, batch, hidden) for _ in range(parts)]
    record(name, run, random(steps, batch, features), *states, *[random(*p.shape) / 4 for p in network.parameters()])


for name, function in {"sigmoid": torch.sigmoid, "tanh": torch.tanh, "ReLU": F.relu, "GELU": F.gelu}.items():
    record(name, function, (random(3, 7) * 32).floor() / 32 + 1 / 64)
record("softmax", lambda x: x.softmax(1), random(2, 5, 3) * 4)
record("log softmax", lambda x: x.log_softmax(-1), random(4, 9) * 4)
record("cross-entropy", lambda x: F.cross_entropy(x, torch.tensor([[0, 3], [-100, 1], [2, 2]])), random(3, 4, 2))
record("MSE", F.mse_loss, random(3, 5), random(3, 5))
record("linear", lambda x, w, b: F.linear(x, w, b).tanh(), random(2, 3, 6), random(5, 6) / 4, random(5))
record("layer norm", lambda x, w, b: F.layer_norm(x, (3, 4), w, b), random(2, 3, 4), random(3, 4), random(3, 4))
record("RMS norm", lambda x, w: F.rms_norm(x, (7,), w, 1e-3), random(3, 7), random(7))
for name, training in {"batch norm": True, "batch norm at rest": False}.items():
    record(name, lambda x, w, b, mean, var: (F.batch_norm(x, mean, var, w, b, training), mean, var),
           random(3, 4, 2, 3), random(4), random(4), random(4), random(4).abs() + 1 / 64)
record("LRN", lambda x: F.local_response_norm(x, 4, 0.5, 0.75, 2), random(2, 6, 3))
recurrent("LSTM", torch.nn.LSTM, 7, 11, 13, 5)
recurrent("deep LSTM", torch.nn.LSTM, 5, 3, 4, 3, [2, 5, 4], num_layers=2, bidirectional=True)
recurrent("GRU", torch.nn.GRU, 5, 3, 4, 3, [2, 5, 4], num_layers=2, bidirectional=True)
recurrent("tanh RNN", torch.nn.RNN, 4, 2, 3, 4, num_layers=2, bias=False)
recurrent("ReLU RNN", torch.nn.RNN, 4, 1, 3, 4, nonlinearity="relu", bidirectional=True)

with open("layers.json", "w") as file:
    file.write("{\n" + ",\n".join(f'"{name}":{json.dumps(case, separators=(",", ":"))}' for name, case in cases.items()) + "\n}\n")
