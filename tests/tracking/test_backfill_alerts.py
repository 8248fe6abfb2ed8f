"""While a person's vectors are computed in the background, they must not pass as a stranger."""

from edge_face.gallery.backfill import fill_vectors

from ..support import eileen, grace
from .scenes import GRACE, UNKNOWN, get_events, get_visits, make_still_clip


def test_nobody_is_unknown_until_everyone_has_a_vector(recognizer_with_grace, monkeypatch):
    recognizer, clip = recognizer_with_grace, make_still_clip(2, (grace(), 320))
    recognizer.gallery.execute("delete from vectors")
    monkeypatch.setattr(recognizer, "get_index", recognizer.index_cache.get_index)
    outcomes = [(event.event, event.reason) for event in get_events(recognizer, clip)]
    assert outcomes == [("inconclusive", "not_ready"), ("left", "not_ready")]
    fill_vectors(recognizer.index_cache)
    assert get_visits(recognizer, clip) == [GRACE]
    assert get_visits(recognizer, make_still_clip(2, (eileen(), 320))) == [UNKNOWN]
