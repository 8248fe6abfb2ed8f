"""Loads checkpoints, state dicts, ONNX graphs and exported programs as a `FloatModel`."""
