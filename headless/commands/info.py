import argparse

from ...core.index.summary import Upgrade
from ..jobs.info import info
from . import options, output


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_index(parser)


def run(arguments: argparse.Namespace) -> int:
    summary = info(arguments.index)
    if arguments.json:
        output.emit(summary.as_json())
        return 0
    state = "published, read-only" if summary.published else "working"
    print(f"{summary.index}: {summary.assets:,} assets ({state}, format {summary.format})")
    print("Models")
    output.print_table(
        [(kind, one["id"], one.get("name", "")) for kind, one in summary.models.items()]
    )
    if summary.upgrade:
        _print_offer(summary.upgrade)
    print("Libraries")
    rows = []
    for one in summary.libraries:
        notes = [] if one.reachable else ["unreachable"]
        notes += [f"exclude {pattern}" for pattern in one.exclude]
        notes += [f"split {pattern}" for pattern in one.split]
        notes += [f"leave out {pattern}" for pattern in one.leave_out]
        notes += [f"keep {pattern}" for pattern in one.keep]
        notes += [f"{folder or 'all'} in {unit}" for folder, unit in one.units.items()]
        rows.append((one.root, f"{one.assets:,} assets", f"{one.files:,} files", ", ".join(notes)))
    output.print_table(rows)
    print(f"Failed files: {len(summary.failed)}")
    for failure in summary.failed:
        print(output.plain(f"  {failure.path}: {failure.reason}"))
    return 0


def _print_offer(upgrade: Upgrade) -> None:
    print(f"This release has a newer model for {' and '.join(upgrade.models)}.", end=" ")
    if upgrade.command:
        print("Searches go on while this upgrades the index:")
        print(output.plain(f"  {upgrade.command}"))
    else:
        print("Whoever publishes this index has to upgrade it, and publish again.")
