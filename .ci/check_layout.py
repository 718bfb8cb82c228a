"""Checks that includes point one way through the library's layers, and that the umbrella reaches every header."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[1] / "include" / "ot"

SOLVER_FAMILIES = [
    "closed_form",
    "sliced",
    "exact",
    "entropic",
    "unbalanced",
    "regularised",
    "gromov",
    "low_rank",
    "submodular",
    "barycenter",
]

# A header may include only from its own layer and earlier ones.
LAYERS = [
    *["core", "measure", "cost", "kernel", "plan", "problem"],
    *(f"solver/{family}" for family in SOLVER_FAMILIES),
    *["solve.hpp", "tools", "mpi", "ot.hpp"],
]


def layer(header: Path) -> int | None:
    return next((rank for rank, name in enumerate(LAYERS) if header.is_relative_to(LIBRARY / name)), None)


def includes(header: Path) -> Iterator[Path]:
    for name in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', header.read_text(), re.MULTILINE):
        yield from (path.resolve() for path in (LIBRARY.parent / name, header.parent / name) if path.is_file())


def reachable(header: Path, seen: set[Path]) -> set[Path]:
    if header not in seen:
        seen.add(header)
        for included in includes(header):
            reachable(included, seen)
    return seen


def faults(header: Path, in_umbrella: bool) -> Iterator[str]:
    rank = layer(header)
    if rank is None:
        yield "is in no layer that .ci/check_layout.py lists"
        return
    for included in includes(header):
        if (layer(included) or 0) > rank:
            yield f"includes {included.relative_to(LIBRARY)}, from a later layer"
    if in_umbrella == (LAYERS[rank] == "mpi"):
        yield "must stay out of ot.hpp" if in_umbrella else "is not reached from ot.hpp"
    if header != LIBRARY / "core" / "parallel.hpp" and re.search(r"pragma\s+omp\s+(?!simd)", header.read_text()):
        yield "has an OpenMP pragma; use core/parallel.hpp"


def main() -> None:
    umbrella = reachable(LIBRARY / "ot.hpp", set())
    found = [
        f"{header.relative_to(LIBRARY.parent)} {fault}"
        for header in sorted(LIBRARY.rglob("*.hpp"))
        for fault in faults(header, header in umbrella)
    ]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
