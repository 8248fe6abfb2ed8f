"""Reads the recipes in the docs, so that tests run them as written."""

import re
import shlex

from .support import ROOT


def read_examples(page, language):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def read_commands(page):
    """The argv of each line of the page's first shell example."""
    return [shlex.split(line) for line in read_examples(page, "sh")[0].splitlines()]
