"""Runs qualm and its peers side by side, and prints their times as Markdown.

Each program runs alone, one workload at a time, so that a drift in the machine's speed reaches all alike.
With --qualm it needs no Rust toolchain and no network. PyTorch is the one that this Python finds.
"""

import argparse
import json
import sys
from collections.abc import Sequence

import torch

from common import (
    HERE,
    WORKLOADS,
    CommandError,
    Row,
    add_qualm_argument,
    build,
    find_qualm,
    print_table,
    progress,
    run,
    some_of,
)

DEVICES = ("cpu", "gpu")


def contenders(device: str, qualm: str, burn: str | None) -> dict[str, list[str]]:
    """Each program's command. All take --device and --workload, and print the same JSON."""
    commands = {"qualm": [qualm, "bench", "--json"]}
    pytorch = [sys.executable, str(HERE / "pytorch.py")]
    if device == "cpu":
        commands["PyTorch"] = pytorch
    elif torch.cuda.is_available():
        commands |= {"PyTorch eager": pytorch, "PyTorch graph": [*pytorch, "--graph"]}
    else:
        progress("PyTorch finds no CUDA device, so it is left out of the GPU table")
    if burn:
        commands["Burn"] = [burn]
    return commands


def measure(command: Sequence[str], device: str, workload: str) -> tuple[str, float]:
    """The program's name for its device, and its time in microseconds."""
    output = run(*command, "--device", device, "--workload", workload)
    try:
        report = json.loads(output)
        times = {entry["name"]: entry["microseconds"] for entry in report["workloads"]}
        return report["device"], float(times[workload])
    except (KeyError, TypeError, ValueError) as error:
        raise CommandError(f"{command[0]} printed no time for {workload}: {output[:200]}") from error


def format_row(workload: str, names: Sequence[str], times: dict[str, float]) -> Row:
    row = {"workload": workload} | dict.fromkeys(names, "failed")
    row |= {name: f"{time:,.{1 if time < 100 else 0}f}" for name, time in times.items()}
    if "qualm" in times:
        ratios = {name: time / times["qualm"] for name, time in times.items() if name != "qualm"}
        # The fastest peer is unknown if one failed.
        if len(ratios) > 1 and len(times) == len(names):
            ratios["fastest peer"] = min(ratios.values())
        row |= {f"{name} / qualm": f"{ratio:.2f}" for name, ratio in ratios.items()}
    return row


def compare(device: str, workloads: Sequence[str], commands: dict[str, list[str]]) -> bool:
    """Prints one device's table, and says whether every run succeeded."""
    rows = []
    hardware = {}
    for workload in workloads:
        times = {}
        for name, command in commands.items():
            try:
                hardware[name], times[name] = measure(command, device, workload)
                progress(f"{device} {workload}: {name} {times[name]:,.1f} us")
            except CommandError as error:
                progress(f"error: {error}")
        rows.append(format_row(workload, list(commands), times))
    caption = "Microseconds a training step or a whole prediction. A ratio above 1 means qualm is faster.\n"
    caption += "".join(f"\n- {name}: {description}" for name, description in hardware.items())
    print_table(device.upper(), caption, rows)
    return all("failed" not in row.values() for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_qualm_argument(parser)
    parser.add_argument(
        "--burn",
        nargs="?",
        const="",
        metavar="PATH",
        help="include Burn: this binary, or with no PATH one built with cargo (half an hour the first time)",
    )
    parser.add_argument("--workloads", type=some_of(WORKLOADS), default=WORKLOADS, metavar="A,B")
    parser.add_argument("--devices", type=some_of(DEVICES), default=DEVICES, metavar="cpu,gpu")
    arguments = parser.parse_args()
    try:
        qualm = find_qualm(arguments.qualm)
        burn = build(HERE / "burn", "burn-peer") if arguments.burn == "" else arguments.burn
    except CommandError as error:
        sys.exit(f"error: {error}")
    complete = [
        compare(device, arguments.workloads, contenders(device, qualm, burn)) for device in arguments.devices
    ]
    sys.exit(0 if all(complete) else 1)


if __name__ == "__main__":
    main()
