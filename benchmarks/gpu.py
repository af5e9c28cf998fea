"""A wide PyTorch network on the GPU and on the processor: python benchmarks/gpu.py"""

import copy
import time
import timeit

import numpy as np
import pandas as pd
import torch
from report import markdown

import leadline as ll
from leadline._models import as_predictor

N_COLUMNS, WIDTH, N_BATCH, N_EXPLAINED = 20, 2048, 2000, 1000


def trained(data: pd.DataFrame) -> torch.nn.Module:
    torch.manual_seed(0)
    sizes = [N_COLUMNS, WIDTH, WIDTH, WIDTH]
    hidden = [layer for n in sizes[:-1] for layer in (torch.nn.Linear(n, WIDTH), torch.nn.ReLU())]
    network, x = torch.nn.Sequential(*hidden, torch.nn.Linear(WIDTH, 2)).cuda(), torch.tensor(data.to_numpy()).cuda()
    labels, optimizer = (x[:, 0] + x[:, 1] * x[:, 2] > 0.5).long(), torch.optim.Adam(network.parameters())
    for rows in torch.randint(len(x), (400, 256)):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(x[rows]), labels[rows]).backward()
        optimizer.step()
    return network.eval()


def measure(network: torch.nn.Module, data: pd.DataFrame) -> dict[str, float]:
    device, batch = next(network.parameters()).device, data[:N_BATCH]
    ready, predict = torch.tensor(batch.to_numpy()), as_predictor(network).predict
    with torch.no_grad():
        own = min(timeit.repeat(lambda: network(ready.to(device)).cpu(), number=1, repeat=30))
    adapted, times = min(timeit.repeat(lambda: predict(batch), number=1, repeat=30)), [time.perf_counter()]
    explainer = ll.Explainer(network, data)
    times.append(time.perf_counter())
    anchors = explainer.explain_many(data[:N_EXPLAINED])
    times.append(time.perf_counter())
    return {
        "own call ms": 1000 * own,
        "adapter ms": 1000 * adapted,
        "set-up s": times[1] - times[0],
        f"{N_EXPLAINED:,} rows s": times[2] - times[1],
        "certified": np.mean([anchor.certified for anchor in anchors]),
    }


if __name__ == "__main__":
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, N_COLUMNS)).astype(np.float32)).add_prefix("x")
    on_gpu = trained(table)
    ll.Explainer(on_gpu, table).explain_many(table[:50])  # compiles the search
    names = torch.cuda.get_device_name(), f"{torch.get_num_threads()} threads"
    runs = zip(names, (on_gpu, copy.deepcopy(on_gpu).cpu()), strict=True)
    markdown("One network", pd.DataFrame({name: measure(network, table) for name, network in runs}).T)
