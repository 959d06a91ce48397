"""The clock for PyTorch: the same procedure as burn/src/timing.rs."""

import math
import statistics
import time
from collections.abc import Callable

import torch

WARM_UP = 4
TIMINGS = 5
ROUND_SECONDS = 0.3

# One unit of work. It returns its result, a loss or predictions.
Step = Callable[[], torch.Tensor]


def median_seconds(step: Step, warm_up: int = WARM_UP) -> float:
    """Seconds a call of `step`: the median of five rounds, after `warm_up` others.

    Each round is sized from the one before, and waits for the device only at its end.
    """
    calls = 1
    timings = []
    for _ in range(warm_up + TIMINGS):
        start = time.perf_counter()
        for _ in range(calls):
            result = step()
        if result.is_cuda:
            torch.cuda.synchronize()
        timings.append((time.perf_counter() - start) / calls)
        calls = math.ceil(ROUND_SECONDS / timings[-1])
    if not result.isfinite().all():
        raise ArithmeticError("the result is not finite")
    return statistics.median(timings[warm_up:])


def as_cuda_graph(step: Step) -> Step:
    """Records `step` once. Each replay draws fresh random numbers."""
    # Optimiser state and library workspaces must exist before the capture, made on a side stream.
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call, unused-ignore]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()

    # The graph holds only the addresses of the step's tensors, so the default argument keeps them alive.
    def replay(_owner: Step = step) -> torch.Tensor:
        graph.replay()
        return result

    return replay
