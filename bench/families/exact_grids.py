"""Exact transport between the images of DOTmark."""

from functools import partial
from typing import Any

from comparison import Accuracy, Data, Family, Row, data_set

from .exact_common import POT, exact_row


def image_pair(images: str, image_class: int, source: int = 0, target: int = 1) -> Data:
    stack = data_set(f"dotmark/images{images}")[image_class].astype(float)
    return {"image_a": stack[source], "image_b": stack[target]}


def published_pair(draw: int) -> Data:
    *key, cost = data_set("dotmark/published_costs")[draw]
    side, image_class, source, target = map(int, key)
    return image_pair(str(side), image_class, source, target) | {"published": cost}


def assess_published(inputs: Data, outputs: Data) -> Accuracy:
    return Accuracy(abs(outputs["cost"] / inputs["published"] - 1))


def class_mean(side: int, **settings: Any) -> Row:
    work = f"DOTmark {side}², mean of the ten classes"
    pairs = partial(image_pair, str(side))
    return exact_row(f"dotmark-{side}", work, "grids", pairs, draws=10, arithmetic_mean=True, **settings)


DOTMARK_64 = class_mean(64, peers=[POT], target=275)

FAMILY = Family(
    title="Exact transport between images",
    runner="exact",
    rows=[
        class_mean(32, peers=[POT], target=40),
        DOTMARK_64,
        class_mean(128, relative_to=DOTMARK_64, target=18),
        exact_row(
            "dotmark-256",
            "DOTmark 256², mean of classic images and microscopy",
            "grids",
            partial(image_pair, "256_classic_microscopy"),
            draws=2,
            arithmetic_mean=True,
        ),
        Row(
            "dotmark-published",
            "The 90 published costs from 32² to 128², mean",
            "grids",
            published_pair,
            assess_published,
            tolerance=1e-12,
            draws=90,
            arithmetic_mean=True,
            repeat_seconds=0,
        ),
    ],
)
