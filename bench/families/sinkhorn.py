"""Entropic transport on exact kernels."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from comparison import Data, Family, Peer, Row, data_set, mixtures, random_weights

from . import sinkhorn_peers as peers
from .sinkhorn_checks import assess_batch, assess_divergence, assess_grids, assess_plan, assess_sampled, cost_of
from .sinkhorn_peers import OTT, POT

PHOTOS = Path(__file__).parents[2] / "examples" / "photos"


def with_epsilon(clouds: Data, factor: float, tolerance: float = 1e-6) -> Data:
    """Sets ε to `factor` times the mean squared distance."""
    x, y = clouds["x"], clouds["y"]
    mean = (x**2).sum(1).mean() + (y**2).sum(1).mean() - 2 * x.mean(0) @ y.mean(0)
    return clouds | {"epsilon": factor * mean, "tolerance": tolerance}


def plane(n: int, factor: float, draw: int) -> Data:
    return with_epsilon(mixtures(n, 2, draw, weighted=False), factor)


def space(n: int, factor: float, tolerance: float, draw: int) -> Data:
    return with_epsilon(mixtures(n, 3, draw, weighted=False), factor, tolerance)


def as_matrix(clouds: Data) -> Data:
    return clouds | {"cost": cost_of(clouds)}


def blood_cells(_draw: int) -> Data:
    cells, donors = data_set("pbmc/pcs").astype(float), data_set("pbmc/donor")
    x, y = cells[donors == 1], cells[donors == 2]
    return with_epsilon({"x": x, "y": y, "a": np.full(len(x), 1 / len(x)), "b": np.full(len(y), 1 / len(y))}, 0.05)


def photographs(_draw: int) -> Data:
    def grey(name: str) -> Any:
        levels = np.asarray(Image.open(PHOTOS / name).convert("L").resize((512, 512)), dtype=float)
        return levels / levels.sum()

    return {"a": grey("coffee.png"), "b": grey("rocket.jpg"), "epsilon": 4, "tolerance": 1e-4}


def histograms(draw: int) -> Data:
    random = np.random.default_rng(draw)
    targets = np.column_stack([random_weights(random, 1000) for _ in range(128)])
    return as_matrix(plane(1000, 0.05, draw)) | {"targets": targets}


def row(name: str, work: str, job: str, inputs: Any, **options: Any) -> Row:
    defaults: dict[str, Any] = {"assess": assess_plan, "tolerance": 1e-6, "agreement": 1e-4, "peers": [POT]}
    return Row(name, work, job, inputs, **defaults | options)


def plane_row(n: int, factor: float, **options: Any) -> Row:
    return row(
        f"{n}-{factor}", f"2-D mixtures, n = {n:,}, ε = {factor}", "clouds", partial(plane, n, factor), **options
    )


def space_row(name: str, work: str, job: str, inputs: Any, **options: Any) -> Row:
    return row(name, work, job, inputs, **{"assess": assess_sampled, "agreement": None, "peers": []} | options)


OTT_ONCE = replace(OTT, max_draws=1)
REGOT = Peer("RegOT", peers.prepare_regot, max_draws=1)
GEOMLOSS = Peer("GeomLoss", peers.prepare_geomloss)
REFERENCE = plane_row(4000, 0.01, target=60)

FAMILY = Family(
    title="Entropic transport",
    runner="sinkhorn",
    requirements=["geomloss==0.3.1", "pykeops==2.3", "regot==0.0.3", "torch==2.16.0"],
    rows=[
        plane_row(50, 0.05, peers=[POT, OTT], target=20),
        plane_row(300, 0.05, peers=[POT, OTT], target=6),
        plane_row(4000, 0.05, peers=[POT, OTT_ONCE], target=20),
        REFERENCE,
        plane_row(4000, 0.002, target=200),
        plane_row(1000, 0.002, peers=[POT, REGOT], target=2),
        row(
            "matrix",
            "`DenseCost`, n = 4,000, ε = 0.01",
            "matrix",
            lambda draw: as_matrix(plane(4000, 0.01, draw)),
            target=30,
        ),
        row(
            "kl",
            "`KL{1}`, n = 4,000, ε = 0.01",
            "unbalanced",
            lambda draw: plane(4000, 0.01, draw) | {"rho": 1},
            peers=[Peer("POT", peers.prepare_pot_unbalanced)],
            target=50,
            draws=1,
        ),
        row("pbmc", "pbmc, 30-D, ε = 0.05", "clouds", blood_cells, peers=[POT, OTT], target=8, draws=1),
        row(
            "divergence",
            "`sinkhorn_divergence`, n = 4,000, ε = 0.05",
            "divergence",
            partial(plane, 4000, 0.05),
            assess=assess_divergence,
            peers=[
                Peer("POT", peers.prepare_pot_divergence),
                Peer("OTT", peers.prepare_ott_divergence, package="ott-jax", max_draws=1),
            ],
            target=10,
        ),
        row(
            "batch",
            "`solve_batch`, 128 histograms of 1,000 bins, ε = 0.05",
            "batch",
            histograms,
            assess=assess_batch,
            peers=[Peer("POT", peers.prepare_pot_batch)],
        ),
        space_row(
            "streamed",
            "Streamed, 3-D, float, n = 20,000, ε = 1, error 1e-4",
            "streamed",
            partial(space, 20_000, 1, 1e-4),
            tolerance=1e-4,
            remark=lambda outputs, _: f"{outputs['pairs_per_second'] / 1e9:.1f} G pairs/s",
            draws=1,
        ),
        space_row(
            "geomloss",
            "3-D mixtures, float, n = 50,000, ε = 0.002; ours to error 0.01",
            "float_clouds",
            partial(space, 50_000, 0.002, 1e-2),
            tolerance=1,
            peers=[GEOMLOSS],
            draws=1,
            target=2,
        ),
        space_row(
            "million",
            "3-D mixtures, n = 1,000,000, ε = 0.0001, error 1e-3",
            "clouds",
            partial(space, 1_000_000, 1e-4, 1e-3),
            tolerance=1e-3,
            relative_to=REFERENCE,
            target=1 / 25,
            memory_target_mb=4000,
        ),
        space_row(
            "grids",
            "512² photographs, ε = 4 pixels², error 1e-4",
            "grids",
            photographs,
            assess=assess_grids,
            tolerance=1e-4,
            relative_to=REFERENCE,
            target=1,
            memory_target_mb=500,
            draws=1,
        ),
    ],
)
