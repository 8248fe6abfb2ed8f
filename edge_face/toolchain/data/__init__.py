"""Data sets, their labels and their augmentation."""
