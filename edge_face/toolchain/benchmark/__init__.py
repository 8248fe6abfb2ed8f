"""Timing whole processes, ours beside a peer's."""
