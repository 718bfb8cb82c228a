"""Exact transport on a given cost matrix: large ones, assignment, and tiny ones in bulk."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import lap
import numpy as np
from ot.lp.emd_wrap import emd_c
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from comparison import Accuracy, Call, Data, Family, Peer, Row, mixtures

from .exact_common import NO_PIVOT_CAP, POT, assess_plan, exact_row

LAP = Peer("lap", lambda inputs: lambda: {"permutation": lap.lapjv(inputs["c"])[1]})
SCIPY = Peer("SciPy", lambda inputs: lambda: {"permutation": linear_sum_assignment(inputs["c"])[1]})


def geometric_costs(n: int, draw: int, *, weighted: bool = True) -> Data:
    clouds = mixtures(n, 2, draw, weighted=weighted)
    return {"a": clouds["a"], "b": clouds["b"], "c": cdist(clouds["x"], clouds["y"], "sqeuclidean")}


def random_costs(n: int, draw: int, *, weighted: bool = True) -> Data:
    weights = mixtures(n, 1, draw, weighted=weighted)
    return {"a": weights["a"], "b": weights["b"], "c": np.random.default_rng(draw).random((n, n))}


def batch(n: int, count: int, draw: int) -> Data:
    """Different problems, so that neither side gains from a branch predictor that has learnt one of them."""
    problems = [(random_costs if k % 2 else geometric_costs)(n, draw * count + k) for k in range(count)]
    return {name: np.stack([problem[name] for problem in problems]) for name in "abc"}


def prepare_emd_c(inputs: Data) -> Call:
    problems = list(zip(inputs["a"], inputs["b"], inputs["c"], strict=True))
    return lambda: {"plans": [emd_c(a, b, c, NO_PIVOT_CAP, 1)[0] for a, b, c in problems]}


def assess_batch(inputs: Data, outputs: Data) -> Accuracy:
    plans = np.reshape(outputs["plans"], inputs["c"].shape)
    each = [assess_plan({name: inputs[name][k] for name in "abc"}, {"plan": plan}) for k, plan in enumerate(plans)]
    return Accuracy(float(np.max([accuracy.error for accuracy in each])), float(np.vdot(plans, inputs["c"])))


def dense_row(kind: str, costs: Callable[..., Data]) -> Row:
    work = f"`DenseCost`, {kind} costs, n = 4,000"
    return exact_row(f"dense-{kind}", work, "matrix", partial(costs, 4000), peers=[POT], target=10)


def assignment_row(kind: str, costs: Callable[..., Data], peers: list[Peer]) -> Row:
    work, inputs = f"Assignment, {kind} costs, n = 4,000", partial(costs, 4000, weighted=False)
    return exact_row(f"assignment-{kind}", work, "matrix", inputs, peers=peers, target=3)


def tiny_row(n: int, count: int, target: float) -> Row:
    return exact_row(
        f"tiny-{n}",
        f"{count:,} matrices of {n} × {n}, half random and half geometric, one thread",
        "batch",
        partial(batch, n, count),
        assess=assess_batch,
        peers=[Peer("POT's `emd_c`", prepare_emd_c, package="pot")],
        target=target,
        threads=1,
    )


FAMILY = Family(
    title="Exact transport on a cost matrix",
    runner="exact",
    rows=[
        dense_row("random", random_costs),
        dense_row("geometric", geometric_costs),
        assignment_row("random", random_costs, [POT, LAP, SCIPY]),
        assignment_row("geometric", geometric_costs, [POT, replace(LAP, max_draws=1), replace(SCIPY, max_draws=1)]),
        tiny_row(20, 1000, target=2),
        tiny_row(100, 100, target=3),
    ],
)
