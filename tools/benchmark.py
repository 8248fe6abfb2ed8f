#!/usr/bin/env python3
"""Time edge-face beside its peer."""

import sys

from edge_face.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main(["benchmark", *sys.argv[1:]]))
