"""Gromov-Wasserstein on clouds, matrices and graphs, beside POT. Every loss is recomputed from the returned plan."""

from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import ot
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import xlogy

from comparison import Accuracy, Call, Data, Family, Peer, Row, data_set, mixtures

Array = NDArray[np.float64]

EPSILON = 1e-3
# POT's descent stops at our default tolerance, not at its stricter own, and its simplex is not cut short.
DESCENT = {"symmetric": True, "tol_rel": 1e-7, "tol_abs": 0.0}
NO_PIVOT_CAP = 2**40


def plan_of(outputs: Data) -> Any:
    """A dense plan as it is, or our list of entries as a sparse array."""
    if "plan" in outputs:
        return outputs["plan"]
    rows, cols, masses = outputs["entries"].T
    return sparse.csr_array((masses, (rows.astype(int), cols.astype(int))))


def marginal_error(plan: Any, a: Array, b: Array) -> float:
    return float(np.abs(plan.sum(axis=1) - a).sum() + np.abs(plan.sum(axis=0) - b).sum())


def uniform(size: int) -> Array:
    return np.full(size, 1 / size)


def matrix_loss(cx: Array, cy: Array, plan: Any) -> float:
    p, q = plan.sum(axis=1), plan.sum(axis=0)
    return float(p @ cx**2 @ p + q @ cy**2 @ q - 2 * np.sum((cx @ plan) * (plan @ cy)))


def cloud_loss(x: Array, y: Array, plan: Any) -> float:
    """Squared distances are products of thin factors, so this takes linear time."""

    def factors(points: Array) -> tuple[Array, Array]:
        centred = points - points.mean(axis=0)
        norms, ones = np.sum(centred**2, axis=1), np.ones(len(points))
        return np.column_stack([norms, ones, centred]), np.column_stack([ones, norms, -2 * centred])

    def pairing(first: tuple[Array, Array], middle: Any, second: tuple[Array, Array]) -> float:
        return float(np.sum((first[0].T @ (middle @ second[0])) * (first[1].T @ (middle @ second[1]))))

    fx, fy = factors(x), factors(y)
    own = pairing(fx, sparse.diags_array(plan.sum(axis=1)), fx) + pairing(fy, sparse.diags_array(plan.sum(axis=0)), fy)
    return own - 2 * pairing(fx, plan, fy)


def assess_clouds(inputs: Data, outputs: Data) -> Accuracy:
    plan = plan_of(outputs)
    loss = cloud_loss(inputs["x"], inputs["y"], plan)
    print(f"loss {loss:.6f}")
    return Accuracy(marginal_error(plan, inputs["a"], inputs["b"]), loss)


def prepare_clouds(inputs: Data) -> Call:
    x, y, a, b = (inputs[name] for name in "xyab")
    solve = ot.gromov.gromov_wasserstein
    return lambda: {"plan": solve(ot.dist(x), ot.dist(y), a, b, numItermaxEmd=NO_PIVOT_CAP, **DESCENT)}


def snareseq(draw: int) -> Data:
    """The hop counts of the two assays, with the cells of the second shuffled."""
    packed = data_set("snareseq/hops_packed").astype(float)
    cx, cy = (half + half.T for half in (np.triu(packed, 1), np.tril(packed, -1)))
    order = np.random.default_rng(draw).permutation(len(cy))
    return {"cx": cx / cx.max(), "cy": cy[np.ix_(order, order)] / cy.max(), "order": order}


def foscttm(inputs: Data, plan: Any) -> float:
    """The share of cells that lie closer than the true match, once the first assay is projected onto the second."""
    rna = data_set("snareseq/rna").astype(float)
    rna /= np.linalg.norm(rna, axis=1, keepdims=True)
    distances = cdist((plan @ rna[inputs["order"]]) / plan.sum(axis=1)[:, None], rna)
    true = np.diag(distances)
    return float(np.sum(distances < true) + np.sum(distances < true[:, None])) / (2 * len(rna) * (len(rna) - 1))


def assess_snareseq(inputs: Data, outputs: Data) -> Accuracy:
    """Our side, which alone reports a cost, must also align the cells. The printed lines give each draw's figures."""
    plan = plan_of(outputs)
    weights = uniform(plan.shape[0])
    loss, misaligned = matrix_loss(inputs["cx"], inputs["cy"], plan), foscttm(inputs, plan)
    entropic = "epsilon" in inputs
    objective = loss + (EPSILON * float(np.sum(xlogy(plan, plan * plan.size))) if entropic else 0)
    aligned = misaligned <= 0.152 if entropic else misaligned <= 0.17 and loss <= 0.0365
    print(f"loss {loss:.6f}, objective {objective:.6f}, FOSCTTM {misaligned:.4f}")
    return Accuracy(marginal_error(plan, weights, weights) if aligned or "cost" not in outputs else np.inf, objective)


def prepare_matrices(inputs: Data) -> Call:
    solve = ot.gromov.gromov_wasserstein
    return lambda: {"plan": solve(inputs["cx"], inputs["cy"], numItermaxEmd=NO_PIVOT_CAP, **DESCENT)}


def prepare_entropic(inputs: Data) -> Call:
    """`tol` is a change of a thousandth of the plan's norm, as for our default; `stopThr` is an L2 norm."""
    settings = {"symmetric": True, "warmstart": True, "tol": 5e-6, "stopThr": 1e-6 / np.sqrt(len(inputs["cx"]))}
    solve = ot.gromov.entropic_gromov_wasserstein
    return lambda: {"plan": solve(inputs["cx"], inputs["cy"], epsilon=EPSILON, **settings)}


@cache
def mutag(draw: int) -> Data:
    """Every other graph as shortest paths and atom labels, padded to one size. Later draws shuffle the nodes."""
    offsets, edges, labels = (data_set(f"mutag/{name}") for name in ("node_offsets", "edges", "node_labels"))
    bonds = sparse.csr_array((np.ones(len(edges)), edges.T), shape=(len(labels), len(labels)))
    sizes = np.diff(offsets)[::2]
    paths, atoms = np.zeros((len(sizes), sizes.max(), sizes.max())), np.zeros((len(sizes), sizes.max()))
    random = np.random.default_rng(draw)
    for k, size in enumerate(sizes):
        nodes = offsets[2 * k] + (random.permutation(size) if draw else np.arange(size))
        paths[k, :size, :size] = shortest_path(bonds[nodes][:, nodes], directed=False)
        atoms[k, :size] = labels[nodes]
    return {"paths": paths, "atoms": atoms, "sizes": sizes}


def graph_pairs(inputs: Data) -> list[tuple[Array, Array, Array]]:
    """The feature cost and the two structures of each pair."""
    graphs = [(inputs["atoms"][k, :n], inputs["paths"][k, :n, :n].copy()) for k, n in enumerate(inputs["sizes"])]
    return [((x[0][:, None] != y[0]).astype(float), x[1], y[1]) for x, y in combinations(graphs, 2)]


def prepare_graphs(inputs: Data) -> Call:
    pairs = graph_pairs(inputs)
    return lambda: {"plans": [ot.gromov.fused_gromov_wasserstein(*pair, alpha=0.5, **DESCENT) for pair in pairs]}


def assess_graphs(inputs: Data, outputs: Data) -> Accuracy:
    errors, values = [], []
    for (features, cx, cy), entries in zip(graph_pairs(inputs), outputs["plans"], strict=True):
        plan = entries.ravel()[: features.size].reshape(features.shape)
        errors.append(marginal_error(plan, uniform(len(cx)), uniform(len(cy))))
        values.append((np.sum(features * plan) + matrix_loss(cx, cy, plan)) / 2)
    print(f"mean objective {np.mean(values):.6f}")
    return Accuracy(max(errors), float(np.mean(values)))


def turned_copy(points: Array, draw: int, jitter: float = 0.0) -> Data:
    """A cloud, and a rotated and shuffled copy of it."""
    random = np.random.default_rng(draw)
    order = random.permutation(len(points))
    copy = Rotation.from_rotvec(random.standard_normal(3)).apply(points[order])
    weights = uniform(len(points))
    return {
        "x": points,
        "y": copy + jitter * random.standard_normal(copy.shape),
        "a": weights,
        "b": weights,
        "order": order,
    }


def assess_copy(inputs: Data, outputs: Data) -> Accuracy:
    """The mass that is not on the true matching."""
    rows, cols, masses = outputs["entries"].T
    return Accuracy(abs(1 - float(masses[inputs["order"][cols.astype(int)] == rows].sum())))


def loss_remark(outputs: Data, _seconds: float) -> str:
    return f"loss {outputs['cost']:.2g}"


def bunny(name: str, work: str, jitter: float) -> Row:
    def inputs(draw: int) -> Data:
        return turned_copy(data_set("shapes3d/bunny").astype(float), draw, jitter)

    return Row(name, work, "clouds", inputs, assess_copy, 1e-9, memory_target_mb=1000, draws=2, remark=loss_remark)


BEATS_POT: dict[str, Any] = {"agreement": 1e-3, "lower_is_fine": True, "draws": 10}

FAMILY = Family(
    "Gromov-Wasserstein",
    runner="gromov",
    rows=[
        Row(
            "mixtures",
            "3-D mixtures, n = 2,000 (POT on two draws)",
            "clouds",
            lambda draw: mixtures(2000, 3, draw),
            assess_clouds,
            1e-9,
            peers=[Peer("POT", prepare_clouds, max_draws=2)],
            target=30,
            **BEATS_POT,
        ),
        Row(
            "snareseq",
            "SNARE-seq matrices, n = 1,047 (POT on three draws)",
            "matrices",
            snareseq,
            assess_snareseq,
            1e-9,
            peers=[Peer("POT", prepare_matrices, max_draws=3)],
            target=5,
            **BEATS_POT,
        ),
        Row(
            "entropic",
            "SNARE-seq, ε = 0.001 (POT on three draws)",
            "entropic",
            lambda draw: snareseq(draw) | {"epsilon": EPSILON},
            assess_snareseq,
            1e-6,
            peers=[Peer("POT", prepare_entropic, max_draws=3)],
            target=10,
            **BEATS_POT,
        ),
        Row(
            "mutag",
            "Fused, 4,371 pairs of MUTAG graphs, one thread",
            "graphs",
            mutag,
            assess_graphs,
            1e-9,
            peers=[Peer("POT", prepare_graphs)],
            target=3,
            threads=1,
            agreement=0.0,
            lower_is_fine=True,
            draws=10,
        ),
        bunny("bunny", "The bunny and a rotated, shuffled copy, n = 35,947", 0),
        bunny("bunny-noisy", "The same with noise of 1e-6", 1e-6),
        Row(
            "quantized",
            "Quantised, a 3-D mixture and its rotated copy, n = 1,000,000",
            "quantized",
            lambda draw: turned_copy(mixtures(1_000_000, 3, draw, m=1)["x"], draw),
            assess_clouds,
            1e-9,
            draws=2,
            remark=loss_remark,
        ),
    ],
)
