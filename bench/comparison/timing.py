"""Times one side on one draw. Both sides follow the same rule; bench/families/runner.hpp is its C++ half."""

import hashlib
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from .environment import runner_path
from .spec import Accuracy, Call, Data, Peer, Row

# OpenBLAS threads spin for a moment after their last task, and would take a core from the next measurement.
SETTLE_SECONDS = 0.15


@dataclass(frozen=True)
class Sample:
    seconds: float
    accuracy: Accuracy
    peak_mb: float = 0.0
    remark: str = ""


def fastest_call(call: Call, repeat_seconds: float) -> tuple[float, Data]:
    """Repeats `call` until `repeat_seconds` are spent, so that a slow call runs once."""
    times: list[float] = []
    deadline = time.perf_counter() + repeat_seconds
    while True:
        start = time.perf_counter()
        outputs = call()
        end = time.perf_counter()
        times.append(end - start)
        if end >= deadline:
            return min(times), outputs
        del outputs


def run_job(runner: str, row: Row, inputs: Data) -> Data:
    """Hands the inputs to the C++ runner as .npy files and reads its outputs back."""
    threads = {"OMP_NUM_THREADS": str(row.threads)} if row.threads else {}
    with tempfile.TemporaryDirectory(prefix="ot-compare-") as folder:
        for name, value in inputs.items():
            np.save(Path(folder, f"{name}.npy"), np.asarray(value, order="C"))
        time.sleep(SETTLE_SECONDS)
        command = [str(runner_path(runner)), row.job, folder, str(row.repeat_seconds)]
        subprocess.run(command, check=True, env=os.environ | threads)
        return {path.stem: np.load(path)[()] for path in Path(folder, "outputs").iterdir()}


def fingerprint(inputs: Data) -> bytes:
    digest = hashlib.sha256()
    for name, value in sorted(inputs.items()):
        array = np.ascontiguousarray(value)
        digest.update(f"{name}{array.shape}{array.dtype}".encode())
        digest.update(array.data)
    return digest.digest()


@dataclass
class Stopwatch:
    """Remembers its samples, so that a run never times the same call on the same inputs twice."""

    samples: dict[object, Sample] = field(default_factory=dict)

    def ours(self, runner: str, row: Row, inputs: Data) -> Sample:
        key = (runner, row.job, row.assess, row.threads, fingerprint(inputs))
        if key not in self.samples:
            outputs = run_job(runner, row, inputs)
            seconds = float(outputs["seconds"])
            remark = row.remark(outputs, seconds) if row.remark else ""
            self.samples[key] = Sample(seconds, row.assess(inputs, outputs), outputs["peak_bytes"] / 1e6, remark)
        return self.samples[key]

    def peer(self, peer: Peer, row: Row, inputs: Data) -> Sample:
        key = (peer, row.assess, row.threads, fingerprint(inputs))
        if key not in self.samples:
            call = peer.prepare(inputs)
            with threadpool_limits(limits=row.threads):
                seconds, outputs = fastest_call(call, row.repeat_seconds)
            self.samples[key] = Sample(seconds, row.assess(inputs, outputs))
        return self.samples[key]
