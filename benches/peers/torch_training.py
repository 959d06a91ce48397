"""The training workloads in PyTorch. A step is: gather a random batch, forward, loss, backward, AdamW."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from timing import Step

ROWS = 16_384
SIDE = 28
CLASSES = 10
LARGEST_LOGIT = 10.0
KL_WEIGHT = 0.1


def dense(widths: Sequence[int]) -> nn.Sequential:
    """Linear layers with ReLU between them."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


def pinball_loss(network: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    """The loss of simultaneous quantile regression, at a fresh level for each row."""
    tau = torch.rand_like(y)
    error: Tensor = network(torch.cat([x, 12 * (tau - 0.5)], 1)) - y
    return (((error >= 0).float() - tau) * error).mean()


def certificate_loss(certificates: nn.Linear, features: Tensor, identity: Tensor) -> Tensor:
    """The mean squared output, plus the penalty that keeps the certificates orthonormal."""
    outputs: Tensor = certificates(features)
    gram = certificates.weight @ certificates.weight.T
    return outputs.square().mean() + nn.functional.mse_loss(gram, identity)


def evidential_loss(logits: Tensor, one_hot: Tensor) -> Tensor:
    """The Bayes risk of cross-entropy, plus the misleading evidence's divergence from the flat Dirichlet."""
    evidence = logits.clamp(max=LARGEST_LOGIT).exp()
    correct = evidence * one_hot
    risk = (evidence.sum(1) + CLASSES).digamma() - (correct.sum(1) + 1).digamma()

    misleading = evidence - correct
    alpha = misleading + 1
    strength = alpha.sum(1)
    by_class = misleading * (alpha.digamma() - strength.digamma()[:, None]) - alpha.lgamma()
    divergence = strength.lgamma() - math.lgamma(CLASSES) + by_class.sum(1)
    return (risk + KL_WEIGHT * divergence).mean()


def training_step(model: nn.Module, batch: int, loss_on: Callable[[Tensor], Tensor], device: str) -> Step:
    """A step, given the model's loss on a batch of row numbers."""
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True, capturable=device == "cuda")

    def step() -> Tensor:
        optimiser.zero_grad()
        loss = loss_on(torch.randint(ROWS, (batch,), device=device))
        torch.autograd.backward(loss)
        optimiser.step()
        return loss.detach()

    return step


def quantiles(widths: Sequence[int], batch: int, device: str) -> Step:
    """Simultaneous quantile regression. The first width counts the input for the level."""
    network = dense(widths)
    x = torch.randn(ROWS, widths[0] - 1, device=device)
    y = x.sum(1, keepdim=True).sin() + 0.3 * torch.randn(ROWS, 1, device=device)

    def loss_on(rows: Tensor) -> Tensor:
        return pinball_loss(network, x.index_select(0, rows), y.index_select(0, rows))

    return training_step(network, batch, loss_on, device)


def certificates(width: int, batch: int, device: str) -> Step:
    """Orthonormal certificates, as many as there are features."""
    linear = nn.Linear(width, width)
    features = torch.randn(ROWS, width, device=device)
    identity = torch.eye(width, device=device)

    def loss_on(rows: Tensor) -> Tensor:
        return certificate_loss(linear, features.index_select(0, rows), identity)

    return training_step(linear, batch, loss_on, device)


def classifier(network: nn.Module, batch: int, device: str) -> Step:
    """An evidential classifier on byte images."""
    images = torch.randint(256, (ROWS, SIDE * SIDE), dtype=torch.uint8, device=device)
    one_hot = torch.eye(CLASSES)[torch.randint(CLASSES, (ROWS,))].to(device)

    def loss_on(rows: Tensor) -> Tensor:
        return evidential_loss(network(images.index_select(0, rows) / 255), one_hot.index_select(0, rows))

    return training_step(network, batch, loss_on, device)


def digits(batch: int, device: str) -> Step:
    return classifier(dense([SIDE * SIDE, 256, 128, CLASSES]), batch, device)


def lenet(batch: int, device: str) -> Step:
    """Pooling before ReLU gives the same values for less work."""
    layers: list[nn.Module] = [nn.Unflatten(1, (1, SIDE, SIDE))]
    for inputs, outputs in pairwise([1, 20, 50]):
        layers += [nn.Conv2d(inputs, outputs, 5), nn.MaxPool2d(2), nn.ReLU(inplace=True)]
    layers += [nn.Flatten(), nn.Linear(800, 500), nn.ReLU(inplace=True)]
    return classifier(nn.Sequential(*layers, nn.Dropout(0.5), nn.Linear(500, CLASSES)), batch, device)
