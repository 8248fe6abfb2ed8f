"""The toolchain's results on standard output."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click


def print_json(record: dict[str, Any]) -> None:
    click.echo(json.dumps(record))


def print_table(heading: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    """Print a Markdown table row by row, because computing one row can take minutes."""
    click.echo(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    for row in rows:
        click.echo(f"| {' | '.join(row)} |")
