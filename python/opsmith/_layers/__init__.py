"""What `opsmith.torch` and `opsmith.paddle` do alike. It imports neither framework."""

from typing import Any, TypeAlias

Tensor: TypeAlias = Any
Module: TypeAlias = Any
