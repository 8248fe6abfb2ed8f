"""Keeps each visit's match up to date with its observations and with the gallery."""

from collections.abc import Callable
from dataclasses import replace

from ..gallery.matching import Index
from .association import STRICT_RATE, Associator
from .identification import (
    NEAR_MATCH_RATE,
    RETENTION_RATE_FACTOR,
    get_recent_template,
    is_candidate,
    match_track,
)
from .visit import Visit


class Identifier:
    def __init__(self, get_index: Callable[[], Index], false_name_rate: float) -> None:
        self._get_index, self._index, self._rate = get_index, get_index(), false_name_rate
        self._retention_rate = false_name_rate * RETENTION_RATE_FACTOR
        self.associator = Associator(self._index.impostors)

    def reload_index(self) -> bool:
        """Returns whether the gallery has changed."""
        previous, self._index = self._index, self._get_index()
        return self._index is not previous

    def update_match(self, visit: Visit, is_sparse: bool, is_snapshot: bool) -> None:
        """For a visit that has no name yet."""
        track = visit.track
        visit.match = match = match_track(track, self._index, self._rate, is_sparse, is_snapshot)
        visit.is_near_match = track.template is not None and (
            match.person is not None
            or is_candidate(self._index, track.template, match.nearest, NEAR_MATCH_RATE)
        )

    def follow_gallery_change(self, visit: Visit) -> bool:
        """Whether a named visit still matches its person, whose current name it then takes."""
        person_id, template = visit.match.person, visit.naming_template
        if person_id is None or template is None:
            return False
        if not is_candidate(self._index, template, person_id, self._retention_rate):
            return False
        visit.match = replace(visit.match, name=self._index.names[person_id])
        return True

    def verify_name(self, visit: Visit, is_sparse: bool) -> bool:
        """Whether the latest observations are still of the named person.

        The tracker compares each observation with the previous ones, and so would follow a gradual
        change of face. This compares with the face that was named, and with the gallery.
        """
        recent, named = (
            get_recent_template(visit.track, 1 if is_sparse else 2),
            visit.naming_template,
        )
        return (
            recent is None
            or named is None
            or float(named.vector @ recent.vector)
            >= self.associator.compute_threshold(named, recent, STRICT_RATE)
            or is_candidate(self._index, recent, visit.match.person, self._retention_rate)
        )
