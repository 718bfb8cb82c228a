"""What a family declares: its rows, their peers, and how a result is judged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Data = dict[str, Any]
"""Named arrays and numbers: a row's inputs, or one side's outputs."""

Call = Callable[[], Data]


@dataclass(frozen=True)
class Accuracy:
    """A result as judged outside the solver that made it."""

    error: float = 0.0
    """Held to the row's `tolerance`."""
    value: float | None = None
    """A cost or objective. Ours is held to the peers' within the row's `agreement`."""


@dataclass(frozen=True)
class Peer:
    """Another library's way to do a row's work."""

    name: str
    prepare: Callable[[Data], Call]
    """Does what is not timed (imports, JIT compilation, finding an iteration count); returns the call to time."""
    package: str = ""
    """The PyPI name whose version is recorded, if it differs from `name`."""
    max_draws: int | None = None
    """Spares the later draws, for a peer that is far slower than another on the row."""


@dataclass(frozen=True)
class Row:
    """One line of a table."""

    name: str
    """A short key, for the command line and the data file."""
    work: str
    """The description in the table."""
    job: str
    """The job of the C++ runner that does our side."""
    inputs: Callable[[int], Data]
    """The inputs of one draw, given its number."""
    assess: Callable[[Data, Data], Accuracy]
    """Judges the outputs of either side, given the inputs."""
    tolerance: float
    agreement: float | None = None
    """The relative difference allowed between our `Accuracy.value` and each accurate peer's."""
    lower_is_fine: bool = False
    """For non-convex problems: only a value above the peer's counts against `agreement`."""
    peers: Sequence[Peer] = ()
    relative_to: Row | None = None
    """In place of peers: compare with that row's fastest peer or, if it has none, with our own time on it."""
    target: float | None = None
    """The speed-up aimed for. With `relative_to`, 6 is a sixth of that time and 0.1 is ten times it."""
    memory_target_mb: float | None = None
    draws: int = 3
    arithmetic_mean: bool = False
    """Average the draws' times arithmetically, not geometrically."""
    threads: int | None = None
    """A thread limit for both sides."""
    repeat_seconds: float = 0.3
    """Each side repeats its call until this much time is spent, and its fastest call counts."""
    remark: Callable[[Data, float], str] | None = None
    """Text to follow our time, such as a rate, from our outputs and seconds on the first draw."""


@dataclass(frozen=True)
class Family:
    """One table and its chart. A module in bench/families declares one as `FAMILY`."""

    title: str
    runner: str
    """The stem of the C++ file in bench/families."""
    rows: Sequence[Row]
    requirements: Sequence[str] = ()
    """Pinned peers beyond bench/requirements.txt. Import them inside `Peer.prepare`."""
