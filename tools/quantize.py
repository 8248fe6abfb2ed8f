#!/usr/bin/env python3
"""Convert a face network to int8 TFLite."""

import sys

from edge_face.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main(["quantize", *sys.argv[1:]]))
