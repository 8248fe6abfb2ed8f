#!/usr/bin/env python3
"""Prepare and label training data."""

import sys

from edge_face.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main(["label", *sys.argv[1:]]))
