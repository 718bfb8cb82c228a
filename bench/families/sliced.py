"""Sliced transport. Each side draws its own 100 directions, and is checked on them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import ot

from comparison import Accuracy, Call, Data, Family, Peer, Row, mixtures

from .closed_forms import line_cost


def clouds(n: int, draw: int, *, m: int | None = None, dtype: type = np.float64) -> Data:
    """Weighted if the sizes differ."""
    drawn = mixtures(n, 32, draw, m=m)
    return {name: drawn[name].astype(dtype) for name in ("xyab" if m else "xy")} | {"projections": 100}


def prepare_pot(inputs: Data) -> Call:
    def call() -> Data:
        x, y, a, b = (inputs.get(name) for name in "xyab")
        distance, log = ot.sliced_wasserstein_distance(x, y, a, b, inputs["projections"], seed=0, log=True)
        return {"cost": distance**2, "directions": log["projections"].T, "slice_costs": log["projected_emds"]}

    return call


def prepare_numpy(inputs: Data) -> Call:
    x, y = inputs["x"], inputs["y"]

    def call() -> Data:
        directions = np.random.default_rng(0).standard_normal((inputs["projections"], x.shape[1]), dtype=x.dtype)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        source, target = directions @ x.T, directions @ y.T
        source.sort()
        target.sort()
        source -= target
        costs = np.vecdot(source, source) / len(x)
        return {"cost": costs.mean(), "directions": directions, "slice_costs": costs}

    return call


def assess(inputs: Data, outputs: Data) -> Accuracy:
    """Recomputes every eleventh slice in double."""
    x, y, directions = inputs["x"].astype(float), inputs["y"].astype(float), outputs["directions"][::11]
    truth = np.array([line_cost(x @ direction, y @ direction, inputs, 2) for direction in directions])
    errors = [*(outputs["slice_costs"][::11] - truth), outputs["slice_costs"].mean() - outputs["cost"]]
    return Accuracy(float(np.abs(errors).max() / outputs["cost"]))


POT = Peer("POT", prepare_pot)
NUMPY = Peer("NumPy GEMM and sort", prepare_numpy, package="numpy")


def row(name: str, work: str, inputs: Callable[[int], Data], peer: Peer, target: float) -> Row:
    single = name.endswith("float")
    job = "sliced_float" if single else "sliced"
    return Row(name, work, job, inputs, assess, tolerance=1e-4 if single else 1e-9, peers=[peer], target=target)


FAMILY = Family(
    title="Sliced transport, d = 32, 100 directions",
    runner="closed_forms",
    rows=[
        row("pot", "n = 100,000, against POT", partial(clouds, 100_000), POT, 40),
        row("numpy", "n = 100,000, against NumPy", partial(clouds, 100_000), NUMPY, 2),
        row("numpy-float", "The same in float", partial(clouds, 100_000, dtype=np.float32), NUMPY, 2),
        row("weighted", "Weighted, n = 100,000 and m = 80,000", partial(clouds, 100_000, m=80_000), POT, 15),
        row("small", "n = 500", partial(clouds, 500), POT, 10),
    ],
)
