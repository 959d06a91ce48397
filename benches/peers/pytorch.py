"""Times qualm's benchmark workloads in PyTorch, and prints JSON in the shape of `qualm bench --json`.

The CPU figure is the better of one thread and all of them. On CUDA, TF32 is off.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial

import torch

from common import WORKLOADS, some_of
from timing import Step, as_cuda_graph, median_seconds
from torch_prediction import prediction
from torch_training import certificates, digits, lenet, quantiles

STEPS: dict[str, Callable[[str], Step]] = {
    "tiny": partial(quantiles, [10, 64, 64, 1], 64),
    "toy": partial(quantiles, [2, 100, 100, 1], 128),
    "table": partial(quantiles, [10, 128, 128, 1], 1024),
    "wide": partial(quantiles, [33, 256, 256, 256, 1], 4096),
    "certificates": partial(certificates, 100, 128),
    "digits": partial(digits, 256),
    "lenet": partial(lenet, 256),
    "predict-1": partial(prediction, 1, 1),
}
CHUNK_SIZES = {"cpu": (320, 1600, 8000), "cuda": (8000, 40_000, 200_000)}


def microseconds(name: str, device: str, graph: bool) -> float:
    def prepare(make: Callable[[str], Step], threads: int) -> Step:
        torch.set_num_threads(threads)
        torch.manual_seed(0)
        return as_cuda_graph(make(device)) if graph else make(device)

    def seconds_a_row(chunk: int, threads: int) -> float:
        return median_seconds(prepare(partial(prediction, chunk, chunk), threads)) / chunk

    all_threads = torch.get_num_threads()
    counts = sorted({1, all_threads}) if device == "cpu" else [all_threads]
    if name == "predict-1m":
        settings = [(chunk, threads) for threads in counts for chunk in CHUNK_SIZES[device]]
        chunk, threads = min(settings, key=lambda setting: seconds_a_row(*setting))
        # Trying the settings was the warm-up.
        seconds = median_seconds(prepare(partial(prediction, 1_000_000, chunk), threads), warm_up=0)
    else:
        seconds = min(median_seconds(prepare(STEPS[name], threads)) for threads in counts)
    torch.set_num_threads(all_threads)
    return 1e6 * seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--graph", action="store_true", help="replay each step as a CUDA graph")
    parser.add_argument("--workload", type=some_of(WORKLOADS), default=WORKLOADS, metavar="A,B")
    arguments = parser.parse_args()
    device = "cuda" if arguments.device == "gpu" else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    if arguments.graph and device != "cuda":
        parser.error("--graph needs --device gpu")

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    # Adam's moments for dead units decay into subnormal numbers, which are slow on some processors.
    torch.set_flush_denormal(True)

    workloads = [
        {"name": name, "microseconds": microseconds(name, device, arguments.graph)}
        for name in arguments.workload
    ]
    hardware = torch.cuda.get_device_name() if device == "cuda" else f"1 or {torch.get_num_threads()} threads"
    print(json.dumps({"device": f"version {torch.__version__} on {hardware}", "workloads": workloads}))


if __name__ == "__main__":
    main()
