"""The rules of bench/compare that decide what is published: who is timed, who is the baseline, what is accurate."""

import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from comparison import Accuracy, Call, Data, Peer, Row, records, table
from comparison.measure import Session, agrees
from comparison.records import Record, Timing
from comparison.timing import Sample

ROW = Row("row", "work", "job", lambda draw: {"x": draw}, lambda _, outputs: Accuracy(outputs["error"]), tolerance=1e-6)


def record(ours: list[float], *peers: Timing) -> Record:
    return Record(Timing("ot", ours, 0, accurate=True), list(peers), 10, "", "machine")


class ComparisonTest(unittest.TestCase):
    def test_a_peer_is_timed_once_per_input(self) -> None:
        seen: list[int] = []

        def prepare(inputs: Data) -> Call:
            return lambda: seen.append(inputs["x"]) or {"error": 0}

        small = replace(ROW, peers=[Peer("peer", prepare)], repeat_seconds=0)
        session = Session()
        self.assertEqual(session.peers(small), session.peers(replace(ROW, relative_to=small)))
        self.assertEqual(seen, [0, 1, 2])

    def test_a_nan_error_on_any_draw_is_inaccurate(self) -> None:
        peer = Peer("peer", lambda inputs: lambda: {"error": float("nan") if inputs["x"] == 1 else 0})
        self.assertFalse(Session().peers(replace(ROW, peers=[peer], repeat_seconds=0))[0].accurate)

    def test_the_baseline_is_the_fastest_accurate_peer(self) -> None:
        peers = Timing("wrong", [1, 1], 1, False), Timing("slow", [90, 90], 0, True), Timing("best", [8, 32], 0, True)
        self.assertAlmostEqual(record([1, 4], *peers).speed_up(ROW), 8)
        self.assertAlmostEqual(record([2, 2], *peers).speed_up(replace(ROW, arithmetic_mean=True)), 10)

    def test_missed_targets_are_marked(self) -> None:
        row = replace(ROW, target=3, memory_target_mb=20)
        self.assertEqual(table.target_cell(row, record([1], Timing("peer", [2], 0, True))), "3× (missed), 20 MB")

    def test_values_must_agree(self) -> None:
        low, high = Sample(1, Accuracy(0, 1.0)), Sample(1, Accuracy(0, 1.1))
        self.assertTrue(agrees(replace(ROW, agreement=0.2), low, high))
        self.assertFalse(agrees(replace(ROW, agreement=0.01), low, high))
        self.assertTrue(agrees(replace(ROW, agreement=0.01, lower_is_fine=True), low, high))
        self.assertFalse(agrees(replace(ROW, agreement=0.01, lower_is_fine=True), high, low))

    def test_records_survive_their_file(self) -> None:
        stored = {"row": record([1, 2], Timing("peer", [3, 4], 1e-9, True, "peer 1.0"))}
        with tempfile.TemporaryDirectory() as folder:
            records.save("family", stored, Path(folder))
            self.assertEqual(records.load("family", Path(folder)), stored)
