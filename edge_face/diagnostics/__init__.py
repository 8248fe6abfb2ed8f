"""The checks of `doctor`. Each returns what it found, or raises an error that names the remedy.

They import their dependencies on use, because a broken dependency is one of the things checked.
"""
