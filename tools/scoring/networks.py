"""Sound networks of the usual kinds, whose gradients pass through many kinks and long sums."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


class Residual(nn.Sequential):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Skip(nn.Sequential):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, super().forward(x)], 1)


class Tokens(nn.Module):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(2).mT


def convolution(ins: int, outs: int, kernel: int = 3, **options: int) -> list[nn.Module]:
    layer = nn.Conv2d(ins, outs, kernel, padding=kernel // 2, **options)
    return [layer, nn.BatchNorm2d(outs), nn.ReLU6() if "groups" in options else nn.ReLU()]


def classifier(width: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 10)]


def residual() -> nn.Module:
    blocks = [Residual(*convolution(32, 32), *convolution(32, 32)) for _ in range(3)]
    return nn.Sequential(*convolution(3, 32), nn.MaxPool2d(2), *blocks, *classifier(32))


def mobilenet() -> nn.Module:
    blocks = [
        Residual(*convolution(16, 64, 1), *convolution(64, 64, groups=64), nn.Conv2d(64, 16, 1))
        for _ in range(3)
    ]
    return nn.Sequential(*convolution(3, 16, stride=2), *blocks, nn.Dropout(0.1), *classifier(16))


def unet() -> nn.Module:
    def level(*inner: nn.Module) -> list[nn.Module]:
        below = Skip(nn.MaxPool2d(2), *convolution(16, 16), *inner, nn.Upsample(scale_factor=2))
        return [below, *convolution(32, 16)]

    return nn.Sequential(*convolution(3, 16), *level(*level()), nn.Conv2d(16, 2, 1))


def vit() -> nn.Module:
    layers = [
        nn.TransformerEncoderLayer(64, 4, 128, 0.0, "gelu", batch_first=True, norm_first=True)
        for _ in range(3)
    ]
    return nn.Sequential(nn.Conv2d(3, 64, 8, 8), Tokens(), *layers, nn.LayerNorm(64))


NETWORKS: list[Callable[[], nn.Module]] = [residual, mobilenet, unet, vit]
