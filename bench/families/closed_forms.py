"""Transport on a line, on a circle, between Gaussians and on trees."""

from dataclasses import replace
from functools import partial

import numpy as np
import ot
from numpy.typing import NDArray
from scipy.stats import wasserstein_distance

from comparison import Accuracy, Call, Data, Family, Peer, Row, mixtures


def line_cost(x: NDArray[np.float64], y: NDArray[np.float64], inputs: Data, p: float) -> float:
    """The integral of the quantile difference to the power p, with the weights of `inputs` if it has any."""
    sides = []
    for positions, name in ((x, "a"), (y, "b")):
        order = np.argsort(positions)
        running = np.cumsum(inputs.get(name, np.ones(len(positions)))[order], dtype=np.longdouble)
        sides.append((positions[order], (running / running[-1]).astype(float)))
    levels = np.union1d(sides[0][1], sides[1][1])
    source, target = (positions[np.searchsorted(ends, levels)] for positions, ends in sides)
    return float(np.diff(levels, prepend=0) @ np.abs(source - target) ** p)


def line(n: int, draw: int, *, weighted: bool = True) -> Data:
    clouds = mixtures(n, 1, draw)
    return clouds if weighted else {name: clouds[name] for name in "xy"}


def line_arguments(inputs: Data) -> tuple[NDArray[np.float64] | None, ...]:
    return inputs["x"].ravel(), inputs["y"].ravel(), inputs.get("a"), inputs.get("b")


def assess_line(inputs: Data, outputs: Data) -> Accuracy:
    return Accuracy(abs(outputs["cost"] / line_cost(inputs["x"].ravel(), inputs["y"].ravel(), inputs, 1) - 1))


def prepare_quantiles(inputs: Data) -> Call:
    return lambda: {"cost": ot.wasserstein_1d(*line_arguments(inputs), p=1)}


def prepare_emd(inputs: Data) -> Call:
    return lambda: {"cost": ot.emd2_1d(*line_arguments(inputs), metric="cityblock", dense=False)}


def prepare_scipy(inputs: Data) -> Call:
    return lambda: {"cost": wasserstein_distance(*line_arguments(inputs))}


LINE_PEERS = [
    Peer("POT `emd2_1d`", prepare_emd, package="pot"),
    Peer("POT `wasserstein_1d`", prepare_quantiles, package="pot"),
    Peer("SciPy", prepare_scipy),
]


def circle(n: int, p: int, draw: int) -> Data:
    clouds = mixtures(n, 1, draw)
    return clouds | {"x": clouds["x"] % 1, "y": clouds["y"] % 1, "p": p}


def prepare_circle(inputs: Data) -> Call:
    return lambda: {"cost": ot.wasserstein_circle(*line_arguments(inputs), p=inputs["p"])[0]}


def assess_value(_inputs: Data, outputs: Data) -> Accuracy:
    return Accuracy(value=float(outputs["cost"]))


def gaussians(dimension: int, draw: int, *, decades: float = 0) -> Data:
    """Each covariance is that of 2 × dimension normal samples, whose variances fall by `decades` along turned axes."""
    random = np.random.default_rng(draw)
    axes = np.linalg.qr(random.standard_normal((dimension, dimension)))[0] * np.logspace(0, -decades / 2, dimension)
    inputs: Data = {}
    for side in "ab":
        inputs[f"mean_{side}"] = random.standard_normal(dimension) / dimension
        inputs[f"cov_{side}"] = np.cov(axes @ random.standard_normal((dimension, 2 * dimension)))
    return inputs


def gaussian_arguments(inputs: Data) -> tuple[NDArray[np.float64], ...]:
    return tuple(inputs[name] for name in ("mean_a", "mean_b", "cov_a", "cov_b"))


def prepare_bures(inputs: Data) -> Call:
    arguments = gaussian_arguments(inputs)
    return lambda: {"cost": ot.gaussian.bures_wasserstein_distance(*arguments) ** 2}


def assess_bures(inputs: Data, outputs: Data) -> Accuracy:
    mean_a, mean_b, cov_a, cov_b = gaussian_arguments(inputs)
    overlaps = np.linalg.svd(np.linalg.cholesky(cov_a).T @ np.linalg.cholesky(cov_b), compute_uv=False)
    truth = np.sum((mean_a - mean_b) ** 2) + np.trace(cov_a + cov_b) - 2 * overlaps.sum()
    return Accuracy(float(abs(outputs["cost"] / truth - 1)))


def prepare_monge(inputs: Data) -> Call:
    return lambda: {"matrix": ot.gaussian.bures_wasserstein_mapping(*gaussian_arguments(inputs))[0]}


def assess_monge(inputs: Data, outputs: Data) -> Accuracy:
    pushed = outputs["matrix"] @ inputs["cov_a"] @ outputs["matrix"]
    return Accuracy(float(np.linalg.norm(pushed - inputs["cov_b"]) / np.linalg.norm(inputs["cov_b"])))


def random_tree(nodes: int, draw: int) -> Data:
    """Each node hangs from a uniformly chosen earlier one."""
    random = np.random.default_rng(draw)
    parents = (random.random(nodes) * np.arange(nodes)).astype(np.int32)
    parents[0] = -1
    a, b = random.random((2, nodes))
    return {"parents": parents, "lengths": random.random(nodes), "a": a / a.sum(), "b": b / b.sum()}


def assess_tree(inputs: Data, outputs: Data) -> Accuracy:
    """Sums the subtrees in blocks of nodes, from the last; a block is repeated until nothing moves within it."""
    parents, flows = inputs["parents"], inputs["a"] - inputs["b"]
    end = len(parents)
    while end > 1:
        nodes = np.arange(end // 2, end)
        moving = flows[nodes]
        while len(nodes):
            nodes = parents[nodes]
            np.add.at(flows, nodes, moving)
            inside = nodes >= end // 2
            nodes, moving = nodes[inside], moving[inside]
        end //= 2
    return Accuracy(float(abs(outputs["cost"] / (inputs["lengths"][1:] @ np.abs(flows[1:])) - 1)))


def tree_row(nodes: int) -> Row:
    return Row(
        f"tree-{nodes}",
        f"Tree-Wasserstein, random tree of {nodes:,} nodes, checks included",
        "tree",
        partial(random_tree, nodes),
        assess_tree,
        tolerance=1e-10,
        draws=1,
        repeat_seconds=max(0.3, nodes / 2e6),  # A first call on fresh memory can take a second.
        remark=lambda outputs, seconds: f"{1e9 * seconds / outputs['nodes']:.1f} ns a node",
    )


def line_row(name: str, work: str, job: str, *, weighted: bool = True, target: float | None = None) -> Row:
    inputs = partial(line, 1_000_000, weighted=weighted)
    return Row(name, work, job, inputs, assess_line, tolerance=1e-9, peers=LINE_PEERS, target=target)


def circle_row(p: int) -> Row:
    work = f"Circle, p = {p}, n = 100,000, weighted, with plan and potentials"
    peers = [Peer("POT", prepare_circle)]
    inputs = partial(circle, 100_000, p)
    return Row(f"circle-{p}", work, "circle", inputs, assess_value, tolerance=0, agreement=1e-4, peers=peers)


def bures_row(dimension: int, target: float) -> Row:
    work = f"Bures distance, d = {dimension}"
    peers = [Peer("POT", prepare_bures)]
    inputs = partial(gaussians, dimension)
    return Row(f"bures-{dimension}", work, "bures", inputs, assess_bures, tolerance=1e-10, peers=peers, target=target)


FAMILY = Family(
    title="Closed forms",
    runner="closed_forms",
    rows=[
        line_row("line", "1-D distance, n = 1,000,000, weighted", "line_distance", target=4),
        line_row("line-plan", "The same with plan and potentials", "line_plan"),
        line_row("line-uniform", "1-D distance, n = 1,000,000, uniform weights", "line_distance", weighted=False),
        circle_row(1),
        circle_row(2),
        bures_row(10, target=5),
        bures_row(500, target=2),
        replace(
            bures_row(500, target=2),
            name="bures-graded",
            work="The same with variances over eight decades",
            inputs=partial(gaussians, 500, decades=8),
            tolerance=1e-6,
            target=None,
        ),
        Row(
            "monge-500",
            "Gaussian Monge map, d = 500",
            "monge",
            partial(gaussians, 500),
            assess_monge,
            tolerance=1e-10,
            peers=[Peer("POT", prepare_monge)],
        ),
        *map(tree_row, (100_000, 1_000_000, 10_000_000)),
    ],
)
