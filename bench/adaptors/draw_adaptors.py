"""Draws the JSON output of bench_adaptors, and rewrites its block of docs/performance.md."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[2] / "docs"
KERNELS = ["exact", "Lsh", "Nystrom", "Lcn", "PositiveFeatures"]

Scenes = dict[str, dict[str, list[dict[str, Any]]]]


def read(path: Path) -> Scenes:
    """The runs by scene and by kernel."""
    scenes: Scenes = {}
    for run in json.loads(path.read_text())["benchmarks"]:
        scene, kernel, setting = run["name"].split("/")[:3]
        scenes.setdefault(scene, {}).setdefault(kernel, []).append(run | {"setting": setting})
    return scenes


def draw(scenes: Scenes, path: Path) -> None:
    figure = Figure(figsize=(3.3 * len(scenes), 3.8), layout="constrained")
    panels = figure.subplots(1, len(scenes), sharey=True, squeeze=False)[0]
    for axes, (scene, kernels) in zip(panels, scenes.items(), strict=True):
        refused = []
        for kernel, marker in zip(KERNELS, "os^Dv", strict=True):
            runs = [run for run in kernels[kernel] if "error" in run]
            errors = [max(run["error"], 1e-7) for run in runs]
            axes.plot([run["real_time"] for run in runs], errors, marker=marker, label=kernel)
            refused += [] if runs else [kernel]
        axes.set(xscale="log", yscale="log", xlabel="milliseconds")
        axes.set_title(
            scene.replace("epsilon", "ε =") + "\n" + (f"refused: {', '.join(refused)}" if refused else ""), size=9
        )
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("relative error of the map")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ot"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def growth_table(growth: dict[str, list[dict[str, Any]]]) -> str:
    sizes = [f"n = {int(run['setting']):,}" for run in growth["Lsh"]]
    lines = [["Adaptor", *sizes], ["---"] * (len(sizes) + 1)]
    for kernel, runs in growth.items():
        cells = ("refused" if "refused" in run else f"{run['real_time']:,.0f} ms" for run in runs)
        lines.append([f"`{kernel}`", *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file that --benchmark_out named")
    scenes = read(parser.parse_args().results)
    table = growth_table(scenes.pop("growth"))
    draw(scenes, DOCS / "figures" / "adaptors.svg")
    block = f"![Error against time for each adaptor and the exact kernel](figures/adaptors.svg)\n\n{table}"
    page = DOCS / "performance.md"
    page.write_text(re.sub(r"(?s)(?<=<!-- begin adaptors -->\n).*(?=<!-- end adaptors -->)", block, page.read_text()))


if __name__ == "__main__":
    main()
