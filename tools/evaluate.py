#!/usr/bin/env python3
"""Score a model."""

import sys

from edge_face.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main(["evaluate", *sys.argv[1:]]))
