"""Consumers of frame results and events. No output reads the gallery or blocks a camera."""

from .base import EnrolledPerson, Output

__all__ = ["EnrolledPerson", "Output"]
