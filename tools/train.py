#!/usr/bin/env python3
"""Train a model."""

import sys

from edge_face.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main(["train", *sys.argv[1:]]))
