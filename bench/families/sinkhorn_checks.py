"""Judges entropic plans in NumPy, from a plan or from the potentials `f` and `g`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from comparison import Accuracy, Data

Array = NDArray[Any]


def cost_of(inputs: Data) -> Array:
    return np.asarray(inputs["cost"] if "cost" in inputs else cdist(inputs["x"], inputs["y"], "sqeuclidean"))


def assess_plan(inputs: Data, outputs: Data) -> Accuracy:
    """The marginal error and the cost. Under KL the marginals asked for follow from the potentials."""
    a, b, cost = inputs["a"], inputs["b"], cost_of(inputs)
    if "plan" in outputs:
        plan = np.asarray(outputs["plan"])
    else:
        f, g = np.asarray(outputs["f"]), np.asarray(outputs["g"])
        plan = np.outer(a, b) * np.exp((f[:, None] + g - cost) / inputs["epsilon"])
        if "rho" in inputs:
            a, b = a * np.exp(-f / inputs["rho"]), b * np.exp(-g / inputs["rho"])
    error = np.abs(plan.sum(1) - a).sum() + np.abs(plan.sum(0) - b).sum()
    return Accuracy(float(error / plan.sum()), float(np.vdot(plan, cost)))


def assess_sampled(inputs: Data, outputs: Data) -> Accuracy:
    """The marginal error, estimated from exact sums over 500 rows and 500 columns drawn by weight.

    A few points can hold most of the error, which makes a plain sample erratic. Where a solver gives its plan's sums,
    their whole error counts, and the sample measures how far they lie from the exact ones.
    """
    random, epsilon = np.random.default_rng(0), inputs["epsilon"]

    def side(own: list[Array], other: list[Array], given_sums: Array | None) -> float:
        (x, a, f), (y, b, g) = own, other
        sums = a if given_sums is None else given_sums
        offers, axes = g - (y**2).sum(1), np.ascontiguousarray(2 * y.T)
        misses = []
        for i in random.choice(len(a), 500, p=a / a.sum()):
            exponents = x[i] @ axes + offers
            shift = f[i] - x[i] @ x[i]
            near = np.flatnonzero(exponents > -40 * epsilon - shift)
            misses.append(abs(b[near] @ np.exp((exponents[near] + shift) / epsilon) - sums[i] / a[i]))
        return float(np.abs(sums - a).sum() / a.sum() + np.mean(misses))

    source = [np.asarray(values, dtype=float) for values in (inputs["x"], inputs["a"], outputs["f"])]
    target = [np.asarray(values, dtype=float) for values in (inputs["y"], inputs["b"], outputs["g"])]
    return Accuracy(side(source, target, outputs.get("row_sums")) + side(target, source, outputs.get("col_sums")))


def assess_grids(inputs: Data, outputs: Data) -> Accuracy:
    """The marginal error between square images, by log-domain sums along one axis at a time."""
    a, b, epsilon = inputs["a"], inputs["b"], inputs["epsilon"]
    cells = np.arange(len(a))
    log_kernel = -((cells[:, None] - cells) ** 2) / epsilon

    def side(weights: Array, own: Array, other_weights: Array, other: Array) -> float:
        with np.errstate(divide="ignore"):
            sums = other.reshape(a.shape) / epsilon + np.log(other_weights)
        for _ in range(2):
            sums = np.array([logsumexp(log_kernel + line, axis=1) for line in sums]).T
        return float(np.abs(weights * np.expm1(sums + own.reshape(a.shape) / epsilon)).sum())

    return Accuracy(side(a, outputs["f"], b, outputs["g"]) + side(b, outputs["g"], a, outputs["f"]))


def assess_batch(inputs: Data, outputs: Data) -> Accuracy:
    """The worst marginal error, and the mean cost."""
    a, targets, epsilon = inputs["a"][:, None], inputs["targets"], inputs["epsilon"]
    kernel = np.exp(-inputs["cost"] / epsilon)
    u, v = a * np.exp(outputs["f"] / epsilon), targets * np.exp(outputs["g"] / epsilon)
    errors = np.abs(u * (kernel @ v) - a).sum(0) + np.abs(v * (kernel.T @ u) - targets).sum(0)
    return Accuracy(float(errors.max()), float((u * ((kernel * inputs["cost"]) @ v)).sum(0).mean()))


def assess_divergence(_inputs: Data, outputs: Data) -> Accuracy:
    return Accuracy(value=float(outputs["divergence"]))
