"""The figures of a row, and the data files in bench/results that keep them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

from .environment import ROOT
from .spec import Row

RESULTS = ROOT / "bench" / "results"


@dataclass(frozen=True)
class Timing:
    """One side's seconds on each draw, and its worst error."""

    name: str
    seconds: list[float]
    error: float
    accurate: bool
    version: str = ""

    def mean(self, row: Row, draws: int | None = None) -> float:
        return (fmean if row.arithmetic_mean else geometric_mean)(self.seconds[:draws])


@dataclass(frozen=True)
class Record:
    ours: Timing
    peers: list[Timing]
    peak_mb: float
    remark: str
    machine: str

    def baseline(self, row: Row) -> Timing | None:
        """The fastest accurate peer. If none was accurate the fastest stands in, which understates our lead."""
        return min(self.peers, key=lambda peer: (not peer.accurate, peer.mean(row.relative_to or row)), default=None)

    def speed_up(self, row: Row) -> float | None:
        baseline = self.baseline(row)
        if baseline is None:
            return None
        if row.relative_to:
            return baseline.mean(row.relative_to) / self.ours.mean(row)
        shared_draws = min(len(baseline.seconds), len(self.ours.seconds))
        return baseline.mean(row, shared_draws) / self.ours.mean(row, shared_draws)


def load(family: str, folder: Path = RESULTS) -> dict[str, Record]:
    path = folder / f"{family}.json"
    rows = json.loads(path.read_text()) if path.exists() else {}
    return {
        name: Record(**row | {"ours": Timing(**row["ours"]), "peers": [Timing(**peer) for peer in row["peers"]]})
        for name, row in rows.items()
    }


def save(family: str, records: dict[str, Record], folder: Path = RESULTS) -> None:
    """Writes a line per row, which keeps diffs short."""
    lines = (
        f"{json.dumps(name)}: {json.dumps(asdict(record), ensure_ascii=False)}" for name, record in records.items()
    )
    folder.mkdir(parents=True, exist_ok=True)
    replace_text(folder / f"{family}.json", "{\n" + ",\n".join(lines) + "\n}\n")


def replace_text(path: Path, text: str) -> None:
    """An interrupted run leaves the old file whole."""
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.replace(path)
