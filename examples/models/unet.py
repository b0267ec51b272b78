"""U-Net, which labels each pixel of a picture."""

import torch
from torch import nn
from torch.nn.functional import max_pool2d

from opsmith.torch import optimize, report


def double_conv(inputs, outputs):
    layers = []
    for channels in (inputs, outputs):
        conv = nn.Conv2d(channels, outputs, 3, padding=1, bias=False)
        layers += [conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, width, classes=2):
        super().__init__()
        widths = [width << level for level in range(4)]
        self.first = double_conv(3, width)
        self.downs = nn.ModuleList(double_conv(n, 2 * n) for n in widths)
        self.ups = nn.ModuleList(
            nn.ConvTranspose2d(2 * n, n, 2, 2) for n in widths[::-1]
        )
        self.merges = nn.ModuleList(double_conv(2 * n, n) for n in widths[::-1])
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, x):
        x, skips = self.first(x), []
        for down in self.downs:
            skips.append(x)
            x = down(max_pool2d(x, 2))
        for up, merge in zip(self.ups, self.merges, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return self.head(x)


def build(width=64):
    return UNet(width)


def inputs(size=256):
    """Returns the input of each call: one picture of `size` x `size`."""
    return [torch.randn(1, 3, size, size)]


if __name__ == "__main__":
    example = inputs()[0]
    model = optimize(build().eval(), freeze=True, example_inputs=(example,))
    with torch.no_grad():
        print(model(example).shape)
    print(report(model))
