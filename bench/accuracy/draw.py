"""Draws the results of the accuracy benchmark: each kind of error against time, with one column per dimension."""

import argparse
import json
import os
import platform
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[2] / "docs"
CHARTED = {"total_error": "total error", "sampling_error": "sampling error", "solver_error": "solver error"}
FLOOR = 1e-16


@dataclass(frozen=True)
class Run:
    solver: str
    dimension: int
    size: int
    milliseconds: float
    errors: dict[str, float]


def read(path: Path) -> list[Run]:
    """Skips the statistics that Google Benchmark adds for repeated runs."""
    runs = []
    for record in json.loads(path.read_text() or "{}").get("benchmarks", []):
        if record["run_type"] == "iteration":
            solver, dimension, size = re.findall(r"(.*)/d:(\d+)/n:(\d+)", record["name"])[0]
            errors = {name: record[name] for name in (*CHARTED, "bias")}
            runs.append(Run(solver, int(dimension), int(size), record["real_time"], errors))
    return runs


def draw(runs: list[Run], path: Path) -> None:
    """A line joins one solver's runs as the number of points grows."""
    dimensions = sorted({run.dimension for run in runs})
    solvers = list(dict.fromkeys(run.solver for run in runs))
    figure = Figure(figsize=(3 * len(dimensions) + 1, 8), layout="constrained")
    grid = figure.subplots(len(CHARTED), len(dimensions), sharex="col", sharey="row", squeeze=False)
    lines = {}
    for row, (kind, label) in zip(grid, CHARTED.items(), strict=True):
        row[0].set_ylabel(label)
        for axes, dimension in zip(row, dimensions, strict=True):
            axes.set(xscale="log", yscale="log")
            axes.grid(alpha=0.3)
            for index, solver in enumerate(solvers):
                series = [run for run in runs if (run.solver, run.dimension) == (solver, dimension)]
                times, errors = [run.milliseconds for run in series], [max(run.errors[kind], FLOOR) for run in series]
                (lines[solver],) = axes.plot(times, errors, color=f"C{index}", marker="os^Dv"[index % 5], markersize=4)
    for top, bottom, dimension in zip(grid[0], grid[-1], dimensions, strict=True):
        top.set_title(f"d = {dimension}")
        bottom.set_xlabel("milliseconds")
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=len(dimensions), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ot"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def publish(runs: list[Run], chart: Path) -> None:
    """Rewrites the accuracy block of docs/performance.md with the largest runs in the plane and in 32 dimensions."""
    shutil.copy(chart, DOCS / "figures" / chart.name)
    size = max(run.size for run in runs)
    table = [
        f"| Solver, n = {size:,} | d | Time | Solver error | Sampling error | Bias | Total error |",
        "| --- " * 7 + "|",
    ]
    for run in sorted(runs, key=lambda run: run.dimension):
        if run.size == size and run.dimension in {2, 32}:
            errors = (f"{run.errors[kind]:.1e}" for kind in ("solver_error", "sampling_error", "bias", "total_error"))
            table.append(f"| {run.solver} | {run.dimension} | {run.milliseconds:.3g} ms | {' | '.join(errors)} |")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"
    figure = f"![Total, sampling and solver error against time](figures/{chart.name})"
    block = "\n".join(table) + f"\n\n{figure}\n\n`bench/accuracy/run --publish` on {machine}.\n"
    page = DOCS / "performance.md"
    page.write_text(re.sub(r"(?s)(?<=<!-- begin accuracy -->\n).*(?=<!-- end accuracy -->)", block, page.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file that bench_accuracy wrote")
    parser.add_argument("--publish", action="store_true", help="also update docs/performance.md")
    arguments = parser.parse_args()
    runs = read(arguments.results)
    if not runs:
        parser.error("no benchmark ran, so there is nothing to draw")
    chart = arguments.results.with_suffix(".svg")
    draw(runs, chart)
    if arguments.publish:
        publish(runs, chart)
    print(f"Drew {chart}")


if __name__ == "__main__":
    main()
