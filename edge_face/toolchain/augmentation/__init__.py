"""Batched augmentation in torch, of (n, 3, side, side) RGB floats from 0 to 1.

Shapes are static and nothing is copied from the CPU, so a CUDA graph can capture all of it.
"""
