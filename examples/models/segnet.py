"""SegNet, which labels pixels, and upsamples by undoing its own max pooling."""

from itertools import pairwise

import torch
from torch import nn

from opsmith.torch import optimize, report

#: The convolutions at each resolution, as in VGG-16.
DEPTHS = (2, 2, 3, 3, 3)


def convs(widths):
    layers = []
    for inputs, outputs in pairwise(widths):
        conv = nn.Conv2d(inputs, outputs, 3, padding=1)
        layers += [conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class SegNet(nn.Module):
    def __init__(self, width, classes=12):
        super().__init__()
        widths = [3, *(width * scale for scale in (1, 2, 4, 8, 8))]
        levels = [
            [outer, *[inner] * depth]
            for (outer, inner), depth in zip(pairwise(widths), DEPTHS, strict=True)
        ]
        self.encoders = nn.ModuleList(convs(level) for level in levels)
        self.decoders = nn.ModuleList(convs(level[::-1]) for level in levels[:0:-1])
        self.decoders.append(convs([width, width]))
        self.pool = nn.MaxPool2d(2, return_indices=True)
        self.unpool = nn.MaxUnpool2d(2)
        self.head = nn.Conv2d(width, classes, 3, padding=1)

    def forward(self, x):
        winners = []
        for encoder in self.encoders:
            x, indices = self.pool(encoder(x))
            winners.append(indices)
        for decoder in self.decoders:
            x = decoder(self.unpool(x, winners.pop()))
        return self.head(x)


def build(width=64):
    return SegNet(width)


def inputs(size=224):
    """Returns the input of each call: one picture of `size` x `size`."""
    return [torch.randn(1, 3, size, size)]


if __name__ == "__main__":
    example = inputs()[0]
    model = optimize(build().eval(), freeze=True, example_inputs=(example,))
    with torch.no_grad():
        print(model(example).shape)
    print(report(model))
