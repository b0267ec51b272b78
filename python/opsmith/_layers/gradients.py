"""A convolution's gradients of every order, from its three kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opsmith._layers import Tensor

#: The positions of a convolution's tensors, and the op's output for each.
INPUT, WEIGHT, OUTPUT = range(3)
OUTPUT_NAMES = ("Input@GRAD", "Filter@GRAD", "Output")

#: Computes the tensor at a position from the other two. That one lends its shape.
Product = Callable[[int, Tensor, Tensor, Tensor], Tensor]


def differentiate(
    product: Product,
    position: int,
    tensors: Sequence[Tensor],
    gradient: Tensor,
    needed: Sequence[bool],
) -> list[Tensor | None]:
    """Returns the gradients of `product(position, *tensors)`, by position.

    The sum of `conv(x, w) * dy` is linear in each of x, w and dy, and each product is
    one of its derivatives. So the gradient of a product is again a product.
    """
    operands = [gradient if i == position else t for i, t in enumerate(tensors)]
    return [
        product(i, *operands) if is_needed and i != position else None
        for i, is_needed in enumerate(needed)
    ]
