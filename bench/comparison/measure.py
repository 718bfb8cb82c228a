"""Runs a row over its draws and judges the accuracy of each side."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata

import numpy as np

from .environment import describe_machine
from .records import Record, Timing
from .spec import Peer, Row
from .timing import Sample, Stopwatch


def summarise(name: str, row: Row, samples: Sequence[Sample], version: str = "") -> Timing:
    error = float(np.max([sample.accuracy.error for sample in samples]))  # Unlike max, np.max keeps a NaN.
    seconds = [float(f"{sample.seconds:.4g}") for sample in samples]
    return Timing(name, seconds, float(f"{error:.2g}"), error <= row.tolerance, version)


def version_of(peer: Peer) -> str:
    for distribution in metadata.distributions(name=peer.package or peer.name):
        return f"{distribution.name} {distribution.version}"
    return ""


def agrees(row: Row, ours: Sample, theirs: Sample) -> bool:
    """Whether our value matches a peer's. A peer that missed the tolerance is no reference."""
    if row.agreement is None or not theirs.accuracy.error <= row.tolerance:
        return True
    if ours.accuracy.value is None or theirs.accuracy.value is None:
        raise ValueError(f"{row.name} sets `agreement`, so its `assess` must give a value")
    excess = ours.accuracy.value - theirs.accuracy.value
    if (excess if row.lower_is_fine else abs(excess)) <= row.agreement * abs(theirs.accuracy.value):
        return True
    print(f"{row.name}: our value is {ours.accuracy.value} and the peer's is {theirs.accuracy.value}")
    return False


@dataclass
class Session:
    """One run of bench/compare."""

    max_draws: int | None = None
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    def draws(self, row: Row) -> range:
        return range(row.draws)[: self.max_draws]

    def our_samples(self, runner: str, row: Row) -> list[Sample]:
        return [self.stopwatch.ours(runner, row, row.inputs(draw)) for draw in self.draws(row)]

    def peer_samples(self, peer: Peer, row: Row) -> list[Sample]:
        return [self.stopwatch.peer(peer, row, row.inputs(draw)) for draw in self.draws(row)[: peer.max_draws]]

    def peers(self, row: Row) -> list[Timing]:
        source = row.relative_to or row
        return [
            summarise(peer.name, source, self.peer_samples(peer, source), version_of(peer)) for peer in source.peers
        ]

    def alone(self, runner: str, row: Row) -> Record:
        """Our side only."""
        samples = self.our_samples(runner, row)
        peak_mb = round(max(sample.peak_mb for sample in samples), 1)
        return Record(summarise("ot", row, samples), [], peak_mb, samples[0].remark, describe_machine())

    def beside_peers(self, runner: str, row: Row) -> Record:
        record = self.alone(runner, row)
        if row.relative_to and not row.relative_to.peers:
            return replace(record, peers=[self.alone(runner, row.relative_to).ours])
        ours = self.our_samples(runner, row)
        pairs = [pair for peer in row.peers for pair in zip(ours, self.peer_samples(peer, row), strict=False)]
        accurate = record.ours.accurate and all(agrees(row, *pair) for pair in pairs)
        return replace(record, ours=replace(record.ours, accurate=accurate), peers=self.peers(row))
