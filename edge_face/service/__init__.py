"""Owns the cameras, the models, the gallery and the outputs, and starts and stops them."""
