"""What the exact families share: POT's solver, and a check of optimality that uses neither library."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import ot
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from comparison import Accuracy, Call, Data, Peer, Row

NO_PIVOT_CAP = 2**40
CHECKED_PAIRS = 30_000_000


def as_clouds(inputs: Data) -> Data:
    """Images become weighted points; other inputs are left as they are."""
    if "image_a" not in inputs:
        return inputs
    first, second = inputs["image_a"], inputs["image_b"]
    x, y = (np.indices(image.shape, dtype=float).reshape(2, -1).T for image in (first, second))
    return {"x": x, "y": y, "a": first.ravel(), "b": second.ravel()}


def metric(inputs: Data) -> str:
    return "euclidean" if inputs.get("euclidean") else "sqeuclidean"


def cost_matrix(inputs: Data) -> NDArray[np.float64]:
    """The given matrix, or the one that POT builds from the points."""
    return np.asarray(inputs["c"] if "c" in inputs else ot.dist(inputs["x"], inputs["y"], metric(inputs)))


def prepare_emd(inputs: Data) -> Call:
    inputs = as_clouds(inputs)
    solve = partial(ot.partial.partial_wasserstein, m=inputs["mass"]) if "mass" in inputs else ot.emd
    return lambda: {"plan": solve(inputs["a"], inputs["b"], cost_matrix(inputs), numItermax=NO_PIVOT_CAP)}


POT = Peer("POT", prepare_emd)


def plan_entries(outputs: Data) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """The rows, columns and masses of a dense plan, a permutation, or our list of entries."""
    if "plan" in outputs:
        rows, cols = np.nonzero(outputs["plan"])
        return rows, cols, outputs["plan"][rows, cols]
    if "permutation" in outputs:
        size = len(outputs["permutation"])
        return np.arange(size), outputs["permutation"], np.full(size, 1 / size)
    rows, cols, masses = outputs["entries"].T
    return rows.astype(np.intp), cols.astype(np.intp), masses


def pair_costs(inputs: Data, rows: NDArray[np.intp], cols: NDArray[np.intp]) -> Any:
    if "c" in inputs:
        return inputs["c"][rows, cols]
    squares = np.square(inputs["x"][rows] - inputs["y"][cols]).sum(axis=1)
    return np.sqrt(squares) if inputs.get("euclidean") else squares


def dual_violation(inputs: Data, f: NDArray[np.float64], g: NDArray[np.float64]) -> float:
    """The largest fᵢ + gⱼ − Cᵢⱼ, over as many random rows as CHECKED_PAIRS allows."""
    rows = np.random.default_rng(0).permutation(len(f))[: CHECKED_PAIRS // len(g)]
    costs = inputs["c"][rows] if "c" in inputs else cdist(inputs["x"][rows], inputs["y"], metric(inputs))
    costs -= g
    return float(np.max(f[rows] - costs.min(axis=1)))


def assess_plan(inputs: Data, outputs: Data) -> Accuracy:
    """Recomputes the cost and the marginals from the plan. Our side must also prove optimality by its potentials."""
    inputs = as_clouds(inputs)
    a, b = inputs["a"], inputs["b"]
    rows, cols, masses = plan_entries(outputs)
    cost, mass = float(masses @ pair_costs(inputs, rows, cols)), masses.sum()
    excess = np.concatenate([np.bincount(rows, masses, len(a)) - a, np.bincount(cols, masses, len(b)) - b])

    errors = [-masses.min() / mass, 0.0 if outputs.get("certified", True) else 1.0]
    if "mass" in inputs:
        errors += [excess.clip(min=0).sum() / mass, abs(mass / inputs["mass"] - 1)]
    else:
        errors.append(np.abs(excess).sum() / mass)
        if "f" in outputs:
            f, g = outputs["f"], outputs["g"]
            errors += [abs((a @ f + b @ g) / cost - 1), dual_violation(inputs, f, g) / (cost / mass)]
    return Accuracy(float(np.max(errors)), cost)


def exact_row(name: str, work: str, job: str, inputs: Callable[[int], Data], **settings: Any) -> Row:
    defaults: Data = {"assess": assess_plan, "tolerance": 1e-9, "agreement": 1e-9}
    return Row(name, work, job, inputs, **defaults | settings)
