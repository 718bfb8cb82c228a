"""Inputs that the families share: seeded random clouds and the public data sets."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .spec import Data


class MissingDataError(Exception):
    """A data set is absent, so the rows that need it are skipped."""


def data_set(name: str) -> NDArray[Any]:
    """One array from the folder that OT_DATA_DIR names, such as "pbmc/pcs"."""
    folder = os.environ.get("OT_DATA_DIR")
    if not folder or not (path := Path(folder, f"{name}.npy")).exists():
        raise MissingDataError(f"set OT_DATA_DIR to a folder that holds {name}.npy")
    return np.asarray(np.load(path))


def mixture(random: np.random.Generator, size: int, dimension: int, components: int) -> NDArray[np.float64]:
    """Points from a mixture of Gaussians of deviation 0.12 whose centres lie in the unit cube."""
    centres = random.random((components, dimension))
    return centres[random.integers(components, size=size)] + 0.12 * random.standard_normal((size, dimension))


def random_weights(random: np.random.Generator, size: int) -> NDArray[np.float64]:
    """Positive weights that sum to 1."""
    weights = random.uniform(0.1, 1.1, size)
    return np.asarray(weights / weights.sum())


def mixtures(n: int, dimension: int, draw: int, *, m: int | None = None, weighted: bool = True) -> Data:
    """Clouds `x` (five components) and `y` (seven) with weights `a` and `b`. A draw keeps its centres at any size."""
    m = n if m is None else m
    source, target = np.random.default_rng(draw).spawn(2)
    return {
        "x": mixture(source, n, dimension, 5),
        "y": mixture(target, m, dimension, 7),
        "a": random_weights(source, n) if weighted else np.full(n, 1 / n),
        "b": random_weights(target, m) if weighted else np.full(m, 1 / m),
    }
