"""The head of DBNet, in Paddle, which finds text in the features of a picture."""

import numpy as np  # Under conda it must come before Paddle: see docs/paddle.md.
import paddle
from paddle import nn

from opsmith.paddle import optimize, report

WIDTH = 96


class Head(nn.Layer):
    def __init__(self, width, layout):
        super().__init__()
        inner = width // 4
        self.narrow = nn.Conv2D(
            width, inner, 3, padding=1, bias_attr=False, data_format=layout
        )
        self.narrow_norm = nn.BatchNorm(inner, act="relu", data_layout=layout)
        self.up = nn.Conv2DTranspose(inner, inner, 2, stride=2, data_format=layout)
        self.up_norm = nn.BatchNorm(inner, act="relu", data_layout=layout)
        self.score = nn.Conv2DTranspose(inner, 1, 2, stride=2, data_format=layout)

    def forward(self, features):
        x = self.narrow_norm(self.narrow(features))
        x = self.up_norm(self.up(x))
        return nn.functional.sigmoid(self.score(x))


def build(layout="NCHW"):
    return Head(WIDTH, layout)


def inputs(size=160):
    """Returns the input of each call: the features of a picture four times `size`."""
    features = np.random.default_rng(0).standard_normal((1, WIDTH, size, size))
    return [paddle.to_tensor(features, "float32")]


if __name__ == "__main__":
    example = inputs()[0]
    model = optimize(build().eval(), freeze=True, example_inputs=(example,))
    print(model(example).shape)
    print(report(model))
