"""Scores for embedders and detectors."""
