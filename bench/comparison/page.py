"""Rewrites a family's block of docs/performance.md from its data file, and leaves the prose around it alone."""

from . import chart, records, table
from .environment import ROOT
from .spec import Family

PAGE = ROOT / "docs" / "performance.md"


def family_block(name: str, family: Family) -> str:
    """The table, chart and conditions of the rows that have figures. Redraws the chart."""
    stored = records.load(name)
    measured = [(row, stored[row.name]) for row in family.rows if row.name in stored]
    if not measured:
        return ""
    parts = [f"## {family.title}", table.markdown(measured)]

    bars = [(row, speed_up) for row, record in measured if row.peers and (speed_up := record.speed_up(row))]
    if bars:
        chart.draw(PAGE.parent / "figures" / f"{name}.svg", family.title, bars)
        parts.append(f"![Speed-up over the fastest peer on each row](figures/{name}.svg)")

    machines = sorted({record.machine for _, record in measured})
    versions = sorted({peer.version for _, record in measured for peer in record.peers if peer.version})
    against = f", against {', '.join(versions)}" if versions else ""
    parts.append(f"`bench/compare {name}` on {'; '.join(machines)}{against}.")
    return "\n\n".join(parts) + "\n"


def update(name: str, family: Family) -> None:
    """A family that has no block yet gets one at the end."""
    begin, end = f"<!-- begin {name} -->\n", f"<!-- end {name} -->\n"
    text = PAGE.read_text()
    block = family_block(name, family)
    if block and begin not in text:
        text += f"\n{begin}{end}"
    if begin in text:
        records.replace_text(PAGE, text[: text.index(begin)] + begin + block + text[text.index(end) :])
