"""Greenkhorn, factored kernels, squared-L2 regularisation, and KL marginals without entropy."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import ot
from scipy.spatial.distance import cdist
from scipy.special import kl_div

from comparison import Accuracy, Call, Data, Family, Peer, Row, mixtures

from .sinkhorn import with_epsilon
from .sinkhorn_checks import assess_plan, assess_sampled, cost_of

warnings.filterwarnings("ignore", message="Sinkhorn did not converge")

RANK = 100


def fewest(run: Callable[[int], Data], is_enough: Callable[[Data], bool], first: int) -> Call:
    """The call with the least number of iterations that is enough, to a tenth."""
    low, high = 0, first
    while not is_enough(run(high)):
        low, high = high, 2 * high
    while high - low > max(1, high // 10):
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(run(middle)) else (middle, high)
    return partial(run, high)


def plane(n: int, factor: float, draw: int) -> Data:
    return with_epsilon(mixtures(n, 2, draw, weighted=False), factor)


def prepare_greenkhorn(inputs: Data) -> Call:
    """POT stops on the largest violation, so a first run finds the threshold that meets our L1 tolerance."""

    def run(threshold: float) -> Data:
        cost = ot.dist(inputs["x"], inputs["y"])
        return {"plan": ot.bregman.greenkhorn(inputs["a"], inputs["b"], cost, inputs["epsilon"], 10**9, threshold)}

    guess = inputs["tolerance"] / len(inputs["a"])
    return partial(run, 0.9 * guess * inputs["tolerance"] / assess_plan(inputs, run(guess)).error)


def bump_features(draw: int) -> Data:
    """Gaussian bumps at random anchors, whose inner products resemble the kernel at 0.05 times the mean cost."""
    clouds = plane(100_000, 0.05, draw)
    anchors = np.vstack([clouds["x"][: RANK // 2], clouds["y"][: RANK // 2]])
    phi, psi = (np.exp(-2 / clouds["epsilon"] * cdist(clouds[side], anchors, "sqeuclidean")) for side in "xy")
    return {"phi": phi, "psi": psi, "a": clouds["a"], "b": clouds["b"], "epsilon": 1}


def random_features(draw: int) -> Data:
    random, weights = np.random.default_rng(draw), mixtures(100_000, 1, draw)
    phi, psi = random.random((2, 100_000, RANK))
    return {"phi": phi, "psi": psi, "a": weights["a"], "b": weights["b"], "epsilon": 1}


def assess_factors(inputs: Data, outputs: Data) -> Accuracy:
    """The marginal error, and the dual objective."""
    a, b, f, g, epsilon = inputs["a"], inputs["b"], outputs["f"], outputs["g"], inputs["epsilon"]
    u, v, phi, psi = a * np.exp(f / epsilon), b * np.exp(g / epsilon), inputs["phi"], inputs["psi"]
    error = np.abs(u * (phi @ (v @ psi)) - a).sum() + np.abs(v * (psi @ (u @ phi)) - b).sum()
    return Accuracy(float(error), float(a @ f + b @ g))


def assess_nystrom(inputs: Data, outputs: Data) -> Accuracy:
    """The marginal error under the exact kernel, which includes the error of the approximation."""
    return Accuracy(
        assess_sampled(inputs, outputs).error, float(inputs["a"] @ outputs["f"] + inputs["b"] @ outputs["g"])
    )


def run_factors(inputs: Data, sweeps: int) -> Data:
    a, b, epsilon = inputs["a"], inputs["b"], inputs["epsilon"]
    u, v = ot.lowrank.sinkhorn_low_rank_kernel(inputs["phi"], inputs["psi"], a, b, numItermax=sweeps, stopThr=0)
    return {"f": epsilon * np.log(u / a), "g": epsilon * np.log(v / b)}


def sweeps_needed(inputs: Data) -> int:
    a, b, phi, psi = (inputs[name] for name in ("a", "b", "phi", "psi"))
    columns = psi @ phi.mean(0)
    for sweeps in range(1, 10_000):
        v = b / columns
        columns = psi @ (a / (phi @ (v @ psi)) @ phi)
        if np.abs(v * columns - b).sum() <= 1e-6:
            return sweeps
    raise ValueError("plain Sinkhorn does not converge on these factors")


def prepare_nystrom(inputs: Data) -> Call:
    def factors() -> Data:
        phi, psi = ot.lowrank.kernel_nystroem(inputs["x"], inputs["y"], RANK, (inputs["epsilon"] / 2) ** 0.5, 0)
        return inputs | {"phi": phi, "psi": psi}

    sweeps = sweeps_needed(factors())
    return lambda: run_factors(factors(), sweeps)


def assess_l2(inputs: Data, outputs: Data) -> Accuracy:
    plan = np.asarray(outputs["plan"])
    linear = assess_plan(inputs, outputs)
    return Accuracy(linear.error, float(np.vdot(plan, cost_of(inputs) + inputs["weight"] / 2 * plan)))


def prepare_l2(solve: Callable[..., Any], first: int, inputs: Data) -> Call:
    def run(iterations: int) -> Data:
        return {"plan": solve(inputs["a"], inputs["b"], inputs["x"], inputs["y"], inputs["weight"], iterations)}

    return fewest(run, lambda outputs: assess_l2(inputs, outputs).error <= inputs["tolerance"], first)


def pot_l2(a: Any, b: Any, x: Any, y: Any, weight: float, iterations: int) -> Any:
    return ot.smooth.smooth_ot_dual(a, b, ot.dist(x, y), weight, stopThr=1e-15, numItermax=iterations)


def regot_l2(a: Any, b: Any, x: Any, y: Any, weight: float, iterations: int) -> Any:
    import regot

    return regot.qrot_grssn(ot.dist(y, x).T, a, b, weight, tol=0, max_iter=iterations).plan


def assess_unbalanced(inputs: Data, outputs: Data) -> Accuracy:
    """The relative duality gap, after making the potentials feasible."""
    a, b, rho, cost, plan, g = inputs["a"], inputs["b"], inputs["rho"], cost_of(inputs), outputs["plan"], outputs["g"]
    primal = np.vdot(plan, cost) + rho * (kl_div(plan.sum(1), a).sum() + kl_div(plan.sum(0), b).sum())
    dual = -rho * (a @ np.expm1(-(cost - g).min(1) / rho) + b @ np.expm1(-g / rho))
    return Accuracy(float(abs(primal - dual) / primal))


def features_row(name: str, kind: str, inputs: Callable[[int], Data]) -> Row:
    work = f"`LogInnerCost`, {kind}, n = 100,000, rank 100"
    peer = Peer("POT", lambda given: partial(run_factors, given, sweeps_needed(given)))
    return Row(name, work, "log_inner", inputs, assess_factors, 1e-6, agreement=1e-5, peers=[peer], target=8)


FAMILY = Family(
    title="Other kernels and regularisers",
    runner="regularised",
    requirements=["regot==0.0.3"],
    rows=[
        Row(
            "greenkhorn",
            "`Greenkhorn`, 2-D mixtures, n = 1,000, ε = 0.05",
            "greenkhorn",
            partial(plane, 1000, 0.05),
            assess_plan,
            tolerance=1e-6,
            agreement=1e-4,
            peers=[Peer("POT", prepare_greenkhorn)],
            target=15,
        ),
        Row(
            "nystrom",
            "`Nystrom`, 2-D mixtures, n = 100,000, rank 100, ε = 0.5",
            "nystrom",
            partial(plane, 100_000, 0.5),
            assess_nystrom,
            tolerance=1e-3,
            agreement=1e-3,
            peers=[Peer("POT", prepare_nystrom)],
            target=8,
        ),
        features_row("log-inner", "Gaussian features", bump_features),
        features_row("log-inner-random", "uniform random features", random_features),
        Row(
            "l2",
            "`SquaredL2`, 2-D mixtures, n = 1,000, weight 1, error 1e-3",
            "squared_l2",
            lambda draw: mixtures(1000, 2, draw, weighted=False) | {"weight": 1, "tolerance": 1e-3},
            assess_l2,
            tolerance=1e-3,
            agreement=3e-3,
            peers=[Peer("POT", partial(prepare_l2, pot_l2, 400)), Peer("RegOT", partial(prepare_l2, regot_l2, 64))],
            target=10,
        ),
        Row(
            "unbalanced",
            "`UnbalancedSimplex`, 2-D mixtures, n = 4,000, `KL{1}`",
            "unbalanced",
            lambda draw: mixtures(4000, 2, draw) | {"rho": 1},
            assess_unbalanced,
            tolerance=1e-9,
        ),
    ],
)
