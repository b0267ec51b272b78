"""DCGAN's generator, which turns noise into 64 x 64 pictures."""

import torch
from torch import nn

from opsmith.torch import optimize, report


def build(width=64):
    layers, channels = [], 100
    for scale in (8, 4, 2, 1):
        stride, padding = (2, 1) if layers else (1, 0)
        layers += [
            nn.ConvTranspose2d(channels, scale * width, 4, stride, padding, bias=False),
            nn.BatchNorm2d(scale * width),
            nn.ReLU(inplace=True),
        ]
        channels = scale * width
    to_rgb = nn.ConvTranspose2d(channels, 3, 4, 2, 1, bias=False)
    return nn.Sequential(*layers, to_rgb, nn.Tanh())


def inputs(size=64):
    """Returns the input of each call: one batch of `size` pictures."""
    return [torch.randn(size, 100, 1, 1)]


if __name__ == "__main__":
    example = inputs()[0]
    model = optimize(build().eval(), freeze=True, example_inputs=(example,))
    with torch.no_grad():
        print(model(example).shape)
    print(report(model))
