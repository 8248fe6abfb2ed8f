"""The rules that give a track a name, keep it, or classify the track as an unknown face."""

from dataclasses import replace

from ..gallery.matching import Index, Match
from ..gallery.template import Template
from ..vision.quality import GOOD_QUALITY
from .track import MIN_CLEAR_WIDTH, Track, pool_observations

ATTEMPT_COUNT = 3
"""A visit is matched repeatedly, so each attempt gets this fraction of the false-name rate."""
MIN_NAMING_COUNT, MIN_NAMING_WEIGHT = 2, 0.8
"""The observations, and their summed quality, that a name requires in continuous video."""
RETENTION_RATE_FACTOR = 15
"""Keeping a name is allowed this multiple of the false-name rate, so that names do not flicker."""
NEAR_MATCH_RATE = 0.15
"""A face that matches at this false-name rate may be an enrolled person in a poor view."""
DUPLICATE_NAME_MARGIN = 0.1
"""A face is not named if another one in view has the name, with a score higher by this much."""


def is_candidate(index: Index, template: Template, person_id: int | None, rate: float) -> bool:
    """Whether `person_id` is the nearest person, and is above the threshold at `rate`."""
    match = index.match(template, min(rate, 0.5))
    if match.score is None or match.threshold is None or match.reason == "corrected":
        return False
    return match.nearest == person_id and match.score >= match.threshold


def remove_name(match: Match, reason: str) -> Match:
    return replace(match, name=None, person=None, reason=reason)


def match_track(
    track: Track, index: Index, rate: float, is_sparse: bool, is_snapshot: bool
) -> Match:
    """The pooled observations must match, and so must the latest: no single frame decides.

    Where frames are sparse, one observation may be all there is. The first snapshot of a visit is
    matched as a photo is, at the full `rate`.
    """
    if track.template is None:
        observation = track.best_unusable
        return index.match(observation.template, rate) if observation else Match(None, None)
    is_single_image = is_snapshot and len(track.best) == 1
    match = index.match(track.template, rate if is_single_image else rate / ATTEMPT_COUNT)
    if match.person is None:
        return match
    is_sufficient = is_sparse or (
        len(track.best) >= MIN_NAMING_COUNT and track.weight >= MIN_NAMING_WEIGHT
    )
    if is_sufficient and is_candidate(
        index, track.recent[-1].template, match.person, rate * RETENTION_RATE_FACTOR
    ):
        return match
    return remove_name(match, "low_quality")


def is_name_taken(match: Match, visible_matches: list[Match]) -> bool:
    """Nobody is in two positions at once, unless the scores of both are about equal."""
    return any(
        other.person == match.person
        and (other.score or 0) >= (match.score or 0) + DUPLICATE_NAME_MARGIN
        for other in visible_matches
    )


def get_recent_template(track: Track, count: int) -> Template | None:
    """The latest `count` observations pooled, if they are good enough to revoke a name."""
    template = pool_observations(list(track.recent)[-count:])
    return template if template.quality >= GOOD_QUALITY else None


def get_clear_times(track: Track) -> list[float]:
    """The timestamps of the observations that show whether a face is enrolled."""
    return [
        observation.timestamp
        for observation in track.best
        if observation.quality.score >= GOOD_QUALITY and observation.width >= MIN_CLEAR_WIDTH
    ]


def get_quality_reason(track: Track) -> str | None:
    """Why the track has no clear observation; None if it has one."""
    if get_clear_times(track):
        return None
    best = track.get_best_observation()
    if best is None or best.width < MIN_CLEAR_WIDTH:
        return "too_small"
    return best.quality.reason
