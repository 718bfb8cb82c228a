"""Exact transport between point clouds."""

from functools import partial
from typing import Any

import numpy as np
import ot

from comparison import Accuracy, Call, Data, Family, Peer, Row, data_set, mixtures

from .exact_common import POT, exact_row


def uniform_clouds(source: str, target: str, _draw: int) -> Data:
    x, y = data_set(source).astype(float), data_set(target).astype(float)
    return {"x": x, "y": y, "a": np.full(len(x), 1 / len(x)), "b": np.full(len(y), 1 / len(y))}


def sentences(_draw: int) -> Data:
    """Each sentence's distinct words and their shares; sentences 2k and 2k + 1 make pair k."""
    tokens = np.split(data_set("sick/tokens"), data_set("sick/offsets")[1:-1])
    words, counts = zip(*(np.unique(sentence, return_counts=True) for sentence in tokens), strict=True)
    return {
        "vectors": data_set("sick/vectors").astype(float),
        "words": np.concatenate(words),
        "shares": np.concatenate([count / count.sum() for count in counts]),
        "offsets": np.cumsum([0, *map(len, words)]),
    }


def prepare_word_movers(inputs: Data) -> Call:
    vectors = inputs["vectors"]
    words, shares = (np.split(inputs[name], inputs["offsets"][1:-1]) for name in ("words", "shares"))

    def distance(k: int) -> float:
        return float(ot.emd2(shares[k], shares[k + 1], ot.dist(vectors[words[k]], vectors[words[k + 1]], "euclidean")))

    return lambda: {"costs": np.array([distance(k) for k in range(0, len(words), 2)])}


def assess_word_movers(_inputs: Data, outputs: Data) -> Accuracy:
    return Accuracy(float(np.abs(outputs["costs"] - data_set("sick/ref_wmd")).max()))


def mixture_row(dimension: int, n: int, **settings: Any) -> Row:
    work = f"{dimension}-D mixtures, n = {n:,}"
    return exact_row(f"{dimension}d-{n}", work, "clouds", partial(mixtures, n, dimension), **settings)


def data_row(name: str, work: str, source: str, target_cloud: str, **settings: Any) -> Row:
    return exact_row(name, work, "clouds", partial(uniform_clouds, source, target_cloud), draws=1, **settings)


PLANE_10K = mixture_row(2, 10_000, peers=[POT], target=200)

FAMILY = Family(
    title="Exact transport between point clouds",
    runner="exact",
    rows=[
        mixture_row(2, 4000, peers=[POT], target=40),
        PLANE_10K,
        exact_row(
            "uniform-10000",
            "2-D mixtures, uniform weights, n = 10,000",
            "clouds",
            partial(mixtures, 10_000, 2, weighted=False),
            peers=[POT],
            target=100,
        ),
        mixture_row(3, 10_000, peers=[POT], target=60),
        mixture_row(64, 4000, peers=[POT], target=10),
        data_row(
            "digits", "USPS to MNIST, 1,800 × 2,000 in 256-D", "digits/usps_x", "digits/mnist_x", peers=[POT], target=5
        ),
        exact_row(
            "euclidean-4000",
            "`Euclidean` cost, 2-D mixtures, n = 4,000",
            "euclidean",
            lambda draw: mixtures(4000, 2, draw) | {"euclidean": True},
            peers=[POT],
            target=15,
        ),
        exact_row(
            "partial-4000",
            "`Partial{0.7}`, 2-D mixtures, n = 4,000",
            "partial",
            lambda draw: mixtures(4000, 2, draw) | {"mass": 0.7},
            peers=[POT],
            target=50,
        ),
        exact_row(
            "sick",
            "4,927 word mover's distances on SICK, one by one",
            "word_movers",
            sentences,
            peers=[Peer("POT", prepare_word_movers)],
            assess=assess_word_movers,
            tolerance=1e-6,
            agreement=None,
            draws=1,
        ),
        mixture_row(2, 100_000, relative_to=PLANE_10K, target=6, memory_target_mb=300),
        mixture_row(2, 1_000_000, relative_to=PLANE_10K, target=0.1, memory_target_mb=2000, draws=1),
        data_row("bunny-igea", "Bunny to Igea, 35,947 × 134,345", "shapes3d/bunny", "shapes3d/igea"),
        data_row("lidar", "Two lidar scans, 69,792 × 69,088", "lidar/source", "lidar/target"),
    ],
)
