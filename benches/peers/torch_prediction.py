"""The prediction workloads in PyTorch: median, interval and novelty. Rows and answers stay on the device."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from timing import Step

INPUTS = 9
HIDDEN = 128
TAUS = (0.01, 0.05, 0.16, 0.5, 0.84, 0.95, 0.99)
MEDIAN = 3
# Where a bound lies between the last two quantiles of its side.
FRACTION = 0.6


def prediction(rows: int, chunk: int, device: str) -> Step:
    """Answers `rows` rows, `chunk` at a time, with the `table` workload's network."""

    def layer(inputs: int, outputs: int) -> tuple[Tensor, Tensor]:
        module = nn.Linear(inputs, outputs, device=device)
        return module.weight.detach(), module.bias.detach()

    layers = [layer(INPUTS, HIDDEN), layer(HIDDEN, HIDDEN), layer(HIDDEN, 1)]
    # The seven passes run as one batch. They share the first layer's product and add `shifts` to it.
    levels = 12 * (torch.tensor(TAUS, device=device) - 0.5)
    shifts = levels.view(-1, 1, 1) * 0.1 * torch.randn(HIDDEN, device=device)
    certificates = [layer(width, width) for width in (INPUTS, HIDDEN, HIDDEN)]
    scales = torch.tensor([[0.9], [1.1], [1.2]], device=device)
    chunks = torch.randn(rows, INPUTS, device=device).split(chunk)  # type: ignore[no-untyped-call, unused-ignore]

    def answer(x: Tensor) -> Tensor:
        first = (linear(x, *layers[0]) + shifts).relu_()
        last = linear(first, *layers[1]).relu_()
        quantiles = linear(last, *layers[2]).squeeze(2)

        # The running extreme outward from the median, at the two quantiles that a bound lies between.
        lower = quantiles[1 : MEDIAN + 1].amin(0).lerp_(quantiles[: MEDIAN + 1].amin(0), FRACTION)
        upper = quantiles[MEDIAN:-1].amax(0).lerp_(quantiles[MEDIAN:].amax(0), FRACTION)

        pairs = zip((x, first[MEDIAN], last[MEDIAN]), certificates, strict=True)
        scores = torch.stack([linear(features, *weights).square_().mean(1) for features, weights in pairs])
        novelty = scores.log_().mul_(scales).amax(0)
        return torch.stack([quantiles[MEDIAN], lower, upper, novelty], 1)

    def step() -> Tensor:
        with torch.inference_mode():
            return torch.cat([answer(x) for x in chunks])

    return step
