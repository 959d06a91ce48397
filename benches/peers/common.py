"""What the scripts share: arguments, running programs, and Markdown. Standard library only."""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = ("tiny", "toy", "table", "wide", "certificates", "digits", "lenet", "predict-1", "predict-1m")

# A row of a table: each cell's text under its column's heading.
Row = dict[str, str]


class CommandError(Exception):
    """A program could not start, or exited with an error."""


def some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    """An argument type: names from `choices`, separated by commas."""

    def parse(text: str) -> list[str]:
        names = text.split(",")
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(choices)}")
        return names

    return parse


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*command: object, quiet: bool = True) -> str:
    """Runs a program and returns its output. When `quiet`, its messages show only if it fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, stdout=subprocess.PIPE, stderr=subprocess.PIPE if quiet else None, encoding="utf-8"
        )
    except OSError as error:
        raise CommandError(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise CommandError(f"{shlex.join(words)} exited with {done.returncode}\n{done.stderr or ''}".strip())
    return done.stdout


def build(package: Path, binary: str) -> str:
    """Builds a package's binary for release, and returns its path."""
    cargo = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    output = run(*cargo, "--manifest-path", package / "Cargo.toml", "--bin", binary, quiet=False)
    paths = [json.loads(line).get("executable") for line in output.splitlines()]
    return str(next(filter(None, paths)))


def add_qualm_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--qualm", metavar="PATH", help="the qualm binary (default: build it with cargo)")


def find_qualm(path: str | None) -> str:
    return path or build(HERE.parent.parent, "qualm")


def print_table(title: str, caption: str, rows: Sequence[Row]) -> None:
    """Prints a Markdown section. A cell that a row lacks is left empty."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] + ["---:"] * (len(headings) - 1)]
    lines += [[row.get(heading, "") for heading in headings] for row in rows]
    print(f"## {title}\n\n{caption}\n")
    print("".join(f"| {' | '.join(line)} |\n" for line in lines), flush=True)
