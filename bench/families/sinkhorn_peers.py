"""The other libraries' ways to do the Sinkhorn rows, each stopped as early as the tolerance allows."""

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import ot

from comparison import Accuracy, Call, Data, Peer

from .sinkhorn_checks import Array, assess_batch, assess_plan

warnings.filterwarnings("ignore", message="Sinkhorn did not converge")


def fewest_sweeps(inputs: Data, run: Callable[[int], Data], assess: Callable[[Data, Data], Accuracy]) -> Call:
    """Finds the number of sweeps that meets the tolerance, to 2%, by secants on the logarithm of the error."""

    def excess(sweeps: int) -> float:
        return math.log(max(assess(inputs, run(sweeps)).error, 1e-16) / inputs["tolerance"])

    before, sweeps = 20, 40
    excess_before, now = excess(before), excess(sweeps)
    for _ in range(8):
        gain = max((excess_before - now) / (sweeps - before), 1e-4)
        needed = min(max(math.ceil(1.005 * (sweeps + now / gain)), 1), 20 * sweeps)
        if needed == sweeps or (now <= 0 and needed >= 0.98 * sweeps - 1):
            break
        before, excess_before, sweeps, now = sweeps, now, needed, excess(needed)
    return partial(run, sweeps)


def pot_cost(inputs: Data) -> Array:
    return np.asarray(inputs["cost"] if "cost" in inputs else ot.dist(inputs["x"], inputs["y"]))


def run_pot(inputs: Data, sweeps: int, threshold: float = 0) -> Data:
    plan = ot.sinkhorn(
        inputs["a"], inputs["b"], pot_cost(inputs), inputs["epsilon"], numItermax=sweeps, stopThr=threshold
    )
    return {"plan": plan}


def prepare_pot(inputs: Data) -> Call:
    if len(inputs["a"]) <= 2000:
        return fewest_sweeps(inputs, partial(run_pot, inputs), assess_plan)
    # A search would take minutes. This bound on the L2 error implies the tolerance, and takes a few sweeps in 100 more.
    return partial(run_pot, inputs, 10**6, inputs["tolerance"] / math.sqrt(len(inputs["b"])))


def prepare_pot_unbalanced(inputs: Data) -> Call:
    epsilon = inputs["epsilon"]

    def run(sweeps: int) -> Data:
        _, log = ot.sinkhorn_unbalanced(
            inputs["a"],
            inputs["b"],
            pot_cost(inputs),
            epsilon,
            inputs["rho"],
            method="sinkhorn_translation_invariant",
            numItermax=sweeps,
            stopThr=0,
            log=True,
        )
        return {"f": epsilon * log["logu"], "g": epsilon * log["logv"]}

    return fewest_sweeps(inputs, run, assess_plan)


def prepare_pot_batch(inputs: Data) -> Call:
    a, targets, epsilon = inputs["a"], inputs["targets"], inputs["epsilon"]

    def run(sweeps: int) -> Data:
        _, log = ot.sinkhorn2(a, targets, inputs["cost"], epsilon, numItermax=sweeps, stopThr=0, log=True)
        return {"f": epsilon * np.log(log["u"] / a[:, None]), "g": epsilon * np.log(log["v"] / targets)}

    return fewest_sweeps(inputs, run, assess_batch)


def prepare_pot_divergence(inputs: Data) -> Call:
    """The three solves of POT's divergence. Its own value omits the entropy terms, so this takes the dual values."""
    epsilon = inputs["epsilon"]

    def term(x: Array, a: Array, y: Array, b: Array) -> float:
        threshold = inputs["tolerance"] / math.sqrt(len(b))
        _, log = ot.sinkhorn(a, b, ot.dist(x, y), epsilon, numItermax=10**6, stopThr=threshold, log=True)
        return float(epsilon * (a @ np.log(log["u"] / a) + b @ np.log(log["v"] / b)))

    mu, nu = (inputs["x"], inputs["a"]), (inputs["y"], inputs["b"])
    return lambda: {"divergence": term(*mu, *nu) - (term(*mu, *mu) + term(*nu, *nu)) / 2}


def compiled_ott(inputs: Data, solve: Callable[..., Data]) -> Call:
    import jax

    jax.config.update("jax_enable_x64", val=True)
    compiled = jax.jit(solve)
    arrays = [jax.numpy.asarray(inputs[name]) for name in "xyab"]
    compiled.lower(*arrays).compile()
    return lambda: dict(jax.block_until_ready(compiled(*arrays)))


def prepare_ott(inputs: Data) -> Call:
    from ott.geometry import geometry, pointcloud
    from ott.solvers import linear

    epsilon = inputs["epsilon"]

    def solve(x: Any, y: Any, a: Any, b: Any) -> Data:
        stored = geometry.Geometry(pointcloud.PointCloud(x, y).cost_matrix, epsilon=epsilon)
        out = linear.solve(stored, a, b, lse_mode=False, threshold=inputs["tolerance"], max_iterations=20_000)
        return {"plan": out.matrix}

    return compiled_ott(inputs, solve)


def prepare_ott_divergence(inputs: Data) -> Call:
    from ott.geometry import pointcloud
    from ott.tools.sinkhorn_divergence import sinkhorn_divergence

    def solve(x: Any, y: Any, a: Any, b: Any) -> Data:
        options = {"lse_mode": False, "threshold": inputs["tolerance"]}
        value, _ = sinkhorn_divergence(
            pointcloud.PointCloud, x, y, a=a, b=b, epsilon=inputs["epsilon"], solve_kwargs=options
        )
        return {"divergence": value}

    return compiled_ott(inputs, solve)


def prepare_regot(inputs: Data) -> Call:
    import regot

    def run() -> Data:
        cost = np.asfortranarray(ot.dist(inputs["y"], inputs["x"]).T)
        threshold = inputs["tolerance"] / math.sqrt(sum(cost.shape)) / 4
        result = regot.sinkhorn_splr(cost, inputs["a"], inputs["b"], inputs["epsilon"], tol=threshold, max_iter=10_000)
        return {"plan": result.plan}

    return run


def prepare_geomloss(inputs: Data) -> Call:
    """GeomLoss has a fixed schedule and no tolerance. Its cost is half of ours."""
    import torch
    from geomloss import SamplesLoss

    blur = math.sqrt(inputs["epsilon"] / 2)
    loss = SamplesLoss("sinkhorn", blur=blur, backend="multiscale", debias=False, potentials=True)
    a, x, b, y = (torch.tensor(inputs[name], dtype=torch.float32) for name in "axby")
    loss(a[:2000], x[:2000], b[:2000], y[:2000])  # Compiles its kernels.

    def run() -> Data:
        f, g = loss(a, x, b, y)
        return {"f": 2 * f.numpy().ravel(), "g": 2 * g.numpy().ravel()}

    return run


POT = Peer("POT", prepare_pot)
OTT = Peer("OTT", prepare_ott, package="ott-jax")
