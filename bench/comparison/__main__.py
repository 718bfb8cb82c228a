"""Times ot beside its peers on the same inputs, checks both sides' accuracy, and updates docs/performance.md."""

import argparse
import importlib
import subprocess
import sys
from dataclasses import replace
from fnmatch import fnmatch

from . import environment, page, records, table
from .inputs import MissingDataError
from .measure import Session
from .records import Record, Timing
from .spec import Family, Row

# Peer times taken by --peers-only serve --tune, and never reach the documentation.
SCRATCH = environment.BUILD / "peers"

ENVIRONMENT_HELP = """OT_DATA_DIR names the folder of data sets; rows that need one are skipped without it.
OT_BENCH_VENV names an existing virtual environment to use, unchanged, in place of .venv."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/compare", description=__doc__, epilog=ENVIRONMENT_HELP)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="the start of a family's name (default: all)")
    parser.add_argument("--rows", nargs="+", default=["*"], metavar="ROW", help="row names; wildcards are allowed")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="list the rows")
    mode.add_argument("--build-only", action="store_true", help="install the peers and build the runners")
    mode.add_argument("--tune", action="store_true", help="time ot alone against recorded peer times; write nothing")
    mode.add_argument("--peers-only", action="store_true", help="time the peers alone, for later use by --tune")
    mode.add_argument("--render", action="store_true", help="redo the tables and charts from bench/results")
    parser.add_argument("--no-build", action="store_true", help="use the runners as last built")
    parser.add_argument("--draws", type=int, metavar="N", help="with --tune or --peers-only: only the first N draws")
    arguments = parser.parse_args()
    if arguments.draws is not None and (arguments.draws < 1 or not (arguments.tune or arguments.peers_only)):
        parser.error("--draws takes a positive number, and needs --tune or --peers-only")
    return arguments


def find_families(prefixes: list[str]) -> dict[str, Family]:
    names = sorted(path.stem for path in (environment.ROOT / "bench" / "families").glob("*.py"))
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in names):
            sys.exit(f"No family starts with {prefix!r}; see bench/compare --list.")
    chosen = [name for name in names if name.startswith(tuple(prefixes or [""]))]
    modules = {name: importlib.import_module(f"families.{name}") for name in chosen}
    return {name: module.FAMILY for name, module in modules.items() if hasattr(module, "FAMILY")}


def time_peers(session: Session, name: str, _family: Family, row: Row) -> bool:
    peers = session.peers(row)
    print(f"{name} {row.name}: {table.peer_cell(row, peers) or 'no peer'}", flush=True)
    record = Record(Timing("ot", [], 0, accurate=False), peers, 0, "", "")
    records.save(name, records.load(name, SCRATCH) | {row.name: record}, SCRATCH)
    return True


def tune(session: Session, name: str, family: Family, row: Row) -> bool:
    known = (records.load(name, SCRATCH) | records.load(name)).get(row.name)
    record = replace(session.alone(family.runner, row), peers=known.peers if known else [])
    print(f"{name} {row.name}: {table.one_line(row, record)}", flush=True)
    return record.ours.accurate


def publish(session: Session, name: str, family: Family, row: Row) -> bool:
    record = session.beside_peers(family.runner, row)
    print(f"{name} {row.name}: {table.one_line(row, record)}", flush=True)
    stored = records.load(name) | {row.name: record}
    records.save(name, {each.name: stored[each.name] for each in family.rows if each.name in stored})
    page.update(name, family)
    return record.ours.accurate


def run_rows(arguments: argparse.Namespace, selected: list[tuple[str, Family, Row]]) -> None:
    session = Session(arguments.draws)
    run = tune if arguments.tune else time_peers if arguments.peers_only else publish
    failed = []
    for name, family, row in selected:
        try:
            if not run(session, name, family, row):
                failed.append(f"{row.name} (inaccurate)")
        except MissingDataError as reason:
            print(f"{name} {row.name}: skipped; {reason}")
        except subprocess.CalledProcessError as error:
            failed.append(f"{row.name} (the runner ended with status {error.returncode})")
    if failed:
        sys.exit("Failed: " + ", ".join(failed))


def prepare(arguments: argparse.Namespace, families: list[Family]) -> None:
    runners = sorted({family.runner for family in families})
    if not arguments.tune:
        environment.install(sorted({pin for family in families for pin in family.requirements}))
    if arguments.peers_only:
        return
    if not arguments.no_build:
        environment.build_runners(runners)
    elif not all(environment.runner_path(runner).exists() for runner in runners):
        sys.exit("A runner has not been built yet; leave out --no-build.")


def main() -> None:
    arguments = parse_arguments()
    families = find_families(arguments.families)
    rows = [(name, family, row) for name, family in families.items() for row in family.rows]
    for pattern in arguments.rows:
        if not any(fnmatch(row.name, pattern) for _, _, row in rows):
            sys.exit(f"No row matches {pattern!r}; see bench/compare --list.")
    selected = [entry for entry in rows if any(fnmatch(entry[2].name, pattern) for pattern in arguments.rows)]

    if arguments.list:
        for name, _, row in selected:
            print(f"{name:20} {row.name:24} {row.work}")
    elif arguments.render:
        for name, family in families.items():
            page.update(name, family)
    else:
        prepare(arguments, [family for _, family, _ in selected])
        if not arguments.build_only:
            run_rows(arguments, selected)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(str(failure))
