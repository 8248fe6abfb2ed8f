"""Array types and the one operation that every stage shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def l2_normalize(vectors: Array) -> Array:
    """Scale each vector along the last axis to length one, as float32."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(-1, keepdims=True)), 1e-12)
