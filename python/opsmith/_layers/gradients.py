"""A convolution's gradients of every order, from its three kernels."""

from __future__ import annotations

from collections.abc import Sequence

from opsmith._layers import Tensor

#: The positions of a convolution's tensors, and the op's output for each.
INPUT, WEIGHT, OUTPUT = range(3)
OUTPUT_NAMES = ("Input@GRAD", "Filter@GRAD", "Output")


def operands_of_gradient(
    position: int, tensors: Sequence[Tensor], gradient: Tensor
) -> list[Tensor]:
    """Returns the tensors whose products are the gradients of the one at `position`.

    A product computes the tensor at one position from the other two. The sum of
    `conv(x, w) * dy` is linear in each of x, w and dy, and each product is one of its
    derivatives. So the gradient of a product is again a product.
    """
    return [gradient if i == position else t for i, t in enumerate(tensors)]
