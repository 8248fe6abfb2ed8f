"""The owner of a camera's tracks. It keeps each on one person, and embeds only on demand."""

import itertools
from collections.abc import Callable

from ..arrays import Array
from ..capture.frame import Frame
from ..gallery.template import Template
from ..vision.detect import Detection, remove_duplicates
from ..vision.faces import FacePipeline
from .association import MAX_POSITION_ONLY_GAP, Associator, has_similar_width
from .config import PipelineConfig
from .search import TRACKING_SEARCH_INTERVAL, FaceSearcher
from .track import Observation, Track

CONFIRMATION_TIMEOUT = 4.0
"""Seconds for which the refiner alone may hold a track, so that it cannot stay on a wall."""
VERIFICATION_TIMEOUT = 2.0
"""Seconds after which a track that no observation could verify is split."""
UNUSABLE_RETRY_INTERVAL = 0.35
"""Seconds between attempts to verify a track whose last observation was unusable."""
SPLIT_WEIGHT = 1.05
"""The summed quality of mismatched observations that splits a track. One frame never reaches it."""
REASSOCIATION_SECONDS, REASSOCIATION_QUALITY_GAIN = 0.6, 0.2
"""A face that emerges from behind another is half covered at first. A track this young is compared
with the hidden tracks again when its quality rises by this much."""
NEIGHBOUR_DISTANCE = 1.2
"""Face widths within which two tracks may exchange their faces."""


class Tracker:
    def __init__(
        self,
        face_pipeline: FacePipeline,
        associator: Associator,
        config: PipelineConfig,
        should_observe: Callable[[Track, float], bool],
        is_ignored: Callable[[Array, Detection], bool],
    ) -> None:
        """`should_observe` schedules embeddings, and `is_ignored` filters out static faces."""
        self.tracks: list[Track] = []
        self.searcher = FaceSearcher(face_pipeline.detector, config)
        self._face_pipeline, self._associator = face_pipeline, associator
        self._should_observe, self._is_ignored = should_observe, is_ignored
        self._every_frame = config.every_frame
        self._track_numbers = itertools.count(1)
        self._image_shape: tuple[int, ...] = ()

    def remove_track(self, track: Track) -> None:
        self.tracks.remove(track)

    def restart_track(self, track: Track, frame: Frame) -> Track:
        """Replace a visible track with one that has only its position and last observation."""
        self.tracks.remove(track)
        new_track = self._start_track(track.face, frame)
        if observation := track.last_observation:
            new_track.last_observation = observation
            new_track.add_observation(observation)
        return new_track

    def update_tracks(self, frame: Frame, is_sparse: bool) -> None:
        """Advance to `frame`. If `is_sparse`, faces have moved too far to be followed."""
        now, is_exhaustive = frame.timestamp, is_sparse or self._every_frame
        self._rescale_tracks(frame.image.shape)
        is_search_due = is_exhaustive or self.searcher.is_due(now, TRACKING_SEARCH_INTERVAL)
        # Distant faces are often lost and found again, so they are followed only with each search.
        followed_tracks = [
            track
            for track in self.tracks
            if track.is_visible and (is_search_due or not track.is_distant)
        ]
        self._follow_tracks(followed_tracks, frame, is_sparse)
        has_lost_track = any(
            not track.is_visible and track.lost_time > self.searcher.search_time
            for track in self.tracks
            if is_search_due or not track.is_distant
        )
        visible_tracks = [track for track in self.tracks if track.is_visible]
        new_faces: list[Detection] = []
        if is_search_due or ((has_lost_track or not self.tracks) and self.searcher.is_due(now)):
            confirmed_indices, new_faces = self.searcher.search_frame(
                frame,
                [track.face for track in visible_tracks],
                is_forced=has_lost_track or self._every_frame or frame.is_snapshot,
            )
            for index in confirmed_indices:
                visible_tracks[index].confirmed_time = now
        for track in followed_tracks:
            if track in visible_tracks and self._is_observation_due(track, now):
                self._assign_observation(track, self._observe_track(track, frame), frame)
        for face in new_faces:
            if not self._is_ignored(frame.image, face):
                self._add_face(face, frame, is_sparse)

    def _rescale_tracks(self, shape: tuple[int, ...]) -> None:
        if shape != self._image_shape:
            for track in self.tracks:
                track.rescale(shape[1] / self._image_shape[1], shape[0] / self._image_shape[0])
            self._image_shape = shape

    def _follow_tracks(self, tracks: list[Track], frame: Frame, is_sparse: bool) -> None:
        image, now = frame.image, frame.timestamp
        faces = {
            track: None if is_sparse else self.searcher.follow_face(image, track.predict_face(now))
            for track in tracks
        }
        distinct_ids = {id(face) for face in remove_duplicates(list(filter(None, faces.values())))}
        for track, face in faces.items():
            if (
                face is not None
                and id(face) in distinct_ids
                and track.last_seen_time - track.confirmed_time < CONFIRMATION_TIMEOUT
                and not self._is_ignored(image, face)
            ):
                track.move_to(face, image, now)
            else:
                track.hide(now)

    def _is_observation_due(self, track: Track, now: float) -> bool:
        if self._every_frame:
            return True
        if track.unverified_since is None or (last := track.last_observation) is None:
            return self._should_observe(track, now)
        return last.is_usable or now - last.timestamp >= UNUSABLE_RETRY_INTERVAL

    def _observe_track(self, track: Track, frame: Frame) -> Observation:
        # Mirroring alternate crops pools both orientations at the cost of one.
        mirror = None if frame.is_snapshot else track.observation_count % 2 == 1
        face = self._face_pipeline.describe(frame.image, track.face, mirror=mirror)
        template = Template(face.embedding, face.lighting, face.quality.score)
        track.observation_count += 1
        track.last_observation = Observation(
            frame.timestamp, float(face.box[2]), face.crop, face.quality, template
        )
        return track.last_observation

    def _start_track(self, face: Detection, frame: Frame) -> Track:
        now = frame.timestamp
        track = Track(next(self._track_numbers), face, now, now, now)
        track.move_to(face, frame.image, now)
        self.tracks.append(track)
        return track

    def _add_face(self, face: Detection, frame: Frame, is_sparse: bool) -> None:
        track = self._start_track(face, frame)
        is_observed = frame.is_snapshot or self._is_observation_due(track, frame.timestamp)
        if not is_observed:
            track = self._reassociate_track(track, frame)
        if is_observed or (is_sparse and self._is_observation_due(track, frame.timestamp)):
            self._assign_observation(track, self._observe_track(track, frame), frame)

    def _assign_observation(self, track: Track, observation: Observation, frame: Frame) -> None:
        """Add `observation` to the track of its person, which need not be `track`."""
        now = frame.timestamp
        if not track.best:
            self._add_first_observation(track, observation, frame)
            return
        quality_gain = observation.quality.score - track.best[0].quality.score
        if track.duration < REASSOCIATION_SECONDS and quality_gain > REASSOCIATION_QUALITY_GAIN:
            track = self._reassociate_track(track, frame)
        rivals = self._get_neighbours(track)
        if not observation.is_usable or self._associator.is_same_person(track, observation, rivals):
            track.add_observation(observation)
        else:
            track.require_verification(now)
            track.mismatch_weight += observation.quality.score
        if track.unverified_since is not None and (
            track.mismatch_weight >= SPLIT_WEIGHT
            or now - track.unverified_since > VERIFICATION_TIMEOUT
        ):
            # The track has moved onto another face. Its own person may still return.
            new_track = self._start_track(track.face, frame)
            new_track.last_observation = observation
            track.hide(now)
            self._add_first_observation(new_track, observation, frame, excluded=track)

    def _get_neighbours(self, track: Track) -> list[Track]:
        return [
            other
            for other in self.tracks
            if other is not track and other.face.measure_distance(track.face) < NEIGHBOUR_DISTANCE
        ]

    def _add_first_observation(
        self,
        new_track: Track,
        observation: Observation,
        frame: Frame,
        excluded: Track | None = None,
    ) -> None:
        """If it shows a new person, mark the track that was alone at this position as replaced."""
        track = self._reassociate_track(new_track, frame, excluded)
        is_new_person = not track.best and observation.is_usable
        track.add_observation(observation)
        neighbours = [
            other for other in self._get_neighbours(track) if has_similar_width(other, track)
        ]
        if is_new_person and not any(other.is_visible for other in neighbours):
            for other in neighbours:
                other.is_replaced |= new_track.start_time - other.lost_time < MAX_POSITION_ONLY_GAP

    def _reassociate_track(
        self, new_track: Track, frame: Frame, excluded: Track | None = None
    ) -> Track:
        """Replace `new_track` with the hidden track that it continues, if there is one."""
        now = frame.timestamp
        scores = {
            track: self._associator.score_reassociation(track, new_track, frame.is_snapshot)
            for track in self.tracks
            if not track.is_visible
            and track is not excluded
            and track.lost_time <= new_track.start_time
        }
        track = max(scores, key=scores.__getitem__, default=None)
        if track is None or scores[track] <= 0:
            return new_track
        self.tracks.remove(new_track)
        track.move_to(new_track.face, frame.image, now)
        track.confirmed_time = now
        track.last_observation = new_track.last_observation or track.last_observation
        track.require_verification(now)
        return track
