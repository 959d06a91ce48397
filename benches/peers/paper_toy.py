"""The toy problem of Tagasovska and Lopez-Paz (2019) in PyTorch, written from the paper's recipe.

It trains the quantile network for 4,000 steps, then its certificates for 4,000. Time it as a whole
process beside `qualm demo`.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from torch_training import certificate_loss, dense, pinball_loss

POINTS = 1000
WIDTH = 100
EPOCHS = 500
BATCH = 128
NOISE_RATE = 3


def train(model: nn.Module, loss_on: Callable[[Tensor], Tensor]) -> None:
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)
    for _ in range(EPOCHS):
        for rows in torch.split(torch.randperm(POINTS), BATCH):
            optimiser.zero_grad()
            torch.autograd.backward(loss_on(rows))
            optimiser.step()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # At this size, more threads cost more than they save.
    x = 0.5 * torch.rand(POINTS, 1)
    x[POINTS // 2 :] += 1.5
    y = torch.sin(2 * math.pi * x) + torch.empty_like(x).exponential_(NOISE_RATE)
    mean, deviation = x.mean(), x.std()
    familiar = (x - mean) / deviation
    gap = (torch.linspace(0.75, 1.25, POINTS)[:, None] - mean) / deviation

    def at_level(inputs: Tensor, tau: float) -> Tensor:
        return torch.cat([inputs, torch.full_like(inputs, 12 * (tau - 0.5))], 1)

    network = dense([2, WIDTH, WIDTH, 1])
    train(network, lambda rows: pinball_loss(network, familiar[rows], y[rows]))
    network.requires_grad_(False)

    # The features are the last hidden layer before its ReLU, at the median.
    features, gap_features = (network[:-2](at_level(inputs, 0.5)) for inputs in (familiar, gap))
    certificates = nn.Linear(WIDTH, WIDTH)
    identity = torch.eye(WIDTH)
    train(certificates, lambda rows: certificate_loss(certificates, features[rows], identity))
    certificates.requires_grad_(False)

    lower, upper = (network(at_level(familiar, tau)) for tau in (0.025, 0.975))
    coverage = ((lower <= y) & (y <= upper)).float().mean()
    true_width = math.log(0.975 / 0.025) / NOISE_RATE
    print(f"95% interval: covers {coverage:.1%}, width {(upper - lower).mean():.3f} (true {true_width:.3f})")
    ratio = certificates(gap_features).square().mean() / certificates(features).square().mean()
    print(f"novelty: {ratio:.1f} times as high in the gap as on the data")


if __name__ == "__main__":
    main()
