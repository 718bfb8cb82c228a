"""Turns records into the text of a table."""

from .records import Record, Timing
from .spec import Row

HEADINGS = ("Work", "ot", "Peers", "Speed-up", "Target", "Error", "Memory")


def significant(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    scale, unit = (1.0, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{significant(seconds * scale)} {unit}"


def peer_cell(row: Row, peers: list[Timing]) -> str:
    source = row.relative_to or row
    times = ", ".join(
        f"{peer.name} {duration(peer.mean(source))}" + ("" if peer.accurate else f" (error {peer.error:.0e})")
        for peer in peers
    )
    return f"{times} on “{source.work}”" if times and row.relative_to else times


def target_cell(row: Row, record: Record) -> str:
    targets = []
    if row.target is not None:
        speed_up = record.speed_up(row)
        targets.append(f"{row.target:g}×" + (" (missed)" if speed_up and speed_up < row.target else ""))
    if row.memory_target_mb is not None:
        targets.append(f"{row.memory_target_mb:,g} MB" + (" (missed)" if record.peak_mb > row.memory_target_mb else ""))
    return ", ".join(targets)


def cells(row: Row, record: Record) -> tuple[str, ...]:
    speed_up = record.speed_up(row)
    return (
        row.work,
        ", ".join(filter(None, [duration(record.ours.mean(row)), record.remark])),
        peer_cell(row, record.peers),
        f"**{significant(speed_up)}×**" if speed_up else "",
        target_cell(row, record),
        f"{record.ours.error:.0e}".replace("0e+00", "0") + ("" if record.ours.accurate else " (inaccurate)"),
        f"{record.peak_mb:,.0f} MB",
    )


def one_line(row: Row, record: Record) -> str:
    """A row for the terminal."""
    parts = zip(HEADINGS[1:], cells(row, record)[1:], strict=True)
    return "; ".join(f"{heading.lower()} {cell.strip('*')}" for heading, cell in parts if cell)


def markdown(measured: list[tuple[Row, Record]]) -> str:
    lines = [HEADINGS, ("---", "--:", "---", "--:", "--:", "--:", "--:"), *(cells(*pair) for pair in measured)]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
