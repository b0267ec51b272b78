"""HiFi-GAN V2's generator, which turns each mel frame into 256 samples of sound."""

import torch
from torch import nn
from torch.nn.functional import leaky_relu
from torch.nn.utils.parametrizations import weight_norm

from opsmith.torch import optimize, report

SLOPE = 0.1


def conv(inputs, outputs, taps, dilation=1):
    padding = dilation * (taps // 2)
    return weight_norm(nn.Conv1d(inputs, outputs, taps, 1, padding, dilation))


class Residual(nn.Module):
    def __init__(self, channels, taps, dilation):
        super().__init__()
        self.dilated = conv(channels, channels, taps, dilation)
        self.plain = conv(channels, channels, taps)

    def forward(self, x):
        hidden = self.dilated(leaky_relu(x, SLOPE))
        return self.plain(leaky_relu(hidden, SLOPE)) + x


class Stage(nn.Module):
    """Upsamples, and then averages three stacks that reach differently far."""

    def __init__(self, channels, rate):
        super().__init__()
        self.up = weight_norm(
            nn.ConvTranspose1d(2 * channels, channels, 2 * rate, rate, rate // 2)
        )
        self.stacks = nn.ModuleList(
            nn.Sequential(*(Residual(channels, taps, gap) for gap in (1, 3, 5)))
            for taps in (3, 7, 11)
        )

    def forward(self, x):
        x = self.up(leaky_relu(x, SLOPE))
        short, middle, long = (stack(x) for stack in self.stacks)
        return (short + middle + long) / 3


class Generator(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = conv(80, width, 7)
        rates = enumerate((8, 8, 2, 2), 1)
        self.stages = nn.Sequential(*(Stage(width >> i, rate) for i, rate in rates))
        self.last = conv(width >> 4, 1, 7)

    def forward(self, mel):
        return torch.tanh(self.last(leaky_relu(self.stages(self.first(mel)))))


def build(width=128):
    return Generator(width)


def inputs(size=200):
    """Returns the input of each call: utterances of about `size` frames."""
    return [torch.randn(1, 80, size * share // 100) for share in (100, 63, 141, 87)]


if __name__ == "__main__":
    example = inputs()[0]
    model = optimize(build().eval(), freeze=True, example_inputs=(example,))
    with torch.no_grad():
        print(model(example).shape)
    print(report(model))
