"""Where things live, how the runners and extra peers get there, and what they run on."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "compare"


def runner_path(runner: str) -> Path:
    return BUILD / "bin" / f"run_{runner}"


def build_runners(runners: Iterable[str]) -> None:
    """Builds with the release flags and -march=native."""
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DOT_BUILD_RUNNERS=ON", "-DOT_NATIVE=ON"]
    subprocess.run(["cmake", "-S", str(ROOT), "-B", str(BUILD), *options], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cmake", "--build", str(BUILD), "--target", *(f"run_{name}" for name in runners)], check=True)


def install(requirements: list[str]) -> None:
    """Adds extra peers to our own virtual environment. One that the user names is never changed."""
    if requirements and not os.environ.get("OT_BENCH_VENV"):
        pins = ["--constraint", str(ROOT / "bench" / "requirements.txt")]
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *pins, *requirements], check=True)


def describe_machine() -> str:
    """The processor, its usable cores and the compiler of the runners."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    settings = next(BUILD.glob("CMakeFiles/*/CMakeCXXCompiler.cmake")).read_text()
    compiler = " ".join(re.findall(r'set\(CMAKE_CXX_COMPILER_(?:ID|VERSION) "(.*)"\)', settings)).replace("GNU", "GCC")
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {compiler}"
