"""Selects the faces to enroll: a small, diverse set of the subject's, and never a bystander's."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, l2_normalize
from ..errors import EnrollmentError
from ..gallery.template import Template
from ..gallery.thresholds import Impostors
from ..vision.faces import Face
from ..vision.lighting import lighting_similarity

MAX_SAMPLES = 12
MAX_FACES_PER_IMAGE = 12
"""Only the largest faces of a crowd can be its subject."""
MAX_IMAGES = 300
"""Finding the subject compares every pair, so more images than this are subsampled evenly."""
NO_FACE, SOMEONE_ELSE, NOT_NEEDED = "no face", "someone else", "not needed"
MIN_ENROLLMENT_QUALITY = 0.25
DOMINANT_AREA_RATIO = 2.5
"""A face is the subject of its image if its area is this many times the next one's."""
MAX_CANDIDATE_PEOPLE = 8
MIN_NOVELTY = 0.02
"""The cosine distance below which a face duplicates a selected one."""
SAME_PERSON_RATE = 0.003
"""How often two different people may pass as one, among faces that a user says are one."""


@dataclass(frozen=True)
class EnrollmentImage:
    """One photo, or one frame of a video."""

    label: str
    faces: list[Face]
    """Largest first."""


@dataclass
class Selection:
    faces: list[Face] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """The label of each unused image, and the reason."""


def _is_dominant(image: EnrollmentImage, face: Face) -> bool:
    others = [other.box[2:].prod() for other in image.faces if other is not face]
    return bool(face.box[2:].prod() >= DOMINANT_AREA_RATIO * max(others, default=0))


def _find_cluster(cosines: Array, starts: Array, seed: int, threshold: float) -> Array:
    """The indices of the faces that match the face `seed`, at most one per image."""
    members = np.array([seed])
    for _ in range(3):
        scores = cosines[members].mean(0) / np.sqrt(cosines[np.ix_(members, members)].mean())
        # A member must match the other members, not only itself.
        if len(members) > 1:
            others = (cosines[members].sum(0)[members] - 1) / (len(members) - 1)
            scores[members] = np.minimum(scores[members], others * 1.3)
        best = [
            start + part.argmax()
            for start, part in zip(starts, np.split(scores, starts[1:]), strict=True)
        ]
        members = np.array([index for index in best if scores[index] >= threshold] or [seed])
    return members


def _compare_faces(faces: list[Face], impostors: Impostors) -> tuple[Array, float]:
    """The cosine of each pair, adjusted so that one threshold fits all pairs; and the threshold."""
    vectors = np.array([face.embedding for face in faces])
    lightings = np.array([face.lighting for face in faces])

    def compute_threshold(vector: Array, lighting: Array) -> float:
        template = Template(vector, lighting)
        return impostors.compute_threshold(SAME_PERSON_RATE, 1, template, template)

    thresholds = np.array([compute_threshold(vector, 0 * lightings[0]) for vector in vectors])
    lighting_weight = compute_threshold(vectors[0], lightings[0]) - float(thresholds[0])
    offsets = ((thresholds - thresholds.mean()) / 2).astype(np.float32)
    cosines = vectors @ vectors.T - lighting_weight * lighting_similarity(lightings, lightings)
    cosines -= offsets + offsets[:, None]
    np.fill_diagonal(cosines, 1)
    return cosines, float(thresholds.mean())


def _find_subject(images: list[EnrollmentImage], impostors: Impostors) -> set[int]:
    """The indices, among all faces of `images`, of the one person that the images show."""
    pairs = [(image, face) for image in images for face in image.faces]
    cosines, threshold = _compare_faces([face for _, face in pairs], impostors)
    starts = np.cumsum([0] + [len(image.faces) for image in images[:-1]])
    match_counts = (np.maximum.reduceat(cosines, starts, axis=1) >= threshold).sum(1)
    people: list[set[int]] = []
    for seed in np.argsort(-match_counts, kind="stable").tolist():
        if len(people) < MAX_CANDIDATE_PEOPLE and not any(seed in person for person in people):
            people.append(
                set(_find_cluster(cosines, starts, seed, threshold).tolist()) - set().union(*people)
                | {seed}
            )
    max_size = max(map(len, people))
    # A poster or a colleague can be in more frames of a video than the person posing for it.
    min_rival_fraction = (
        0.3 if len({image.label for image in images}) == 1 and len(images) > 5 else 0.85
    )
    frequent = [person for person in people if len(person) > max_size * min_rival_fraction]
    if len(frequent) > 1:
        frequent = [
            person
            for person in frequent
            if sum(_is_dominant(*pairs[index]) for index in person) * 2 > len(person)
        ]
    if len(frequent) != 1 or len(frequent[0]) * 3 < len(images):
        raise EnrollmentError(
            "Cannot tell who to enroll: no one person is common to these images or clearly the "
            "largest in them. Use images of that person alone."
        )
    return frequent[0]


def select_diverse_vectors(
    vectors: Array, qualities: Array, count: int, initial_indices: Sequence[int] = ()
) -> list[int]:
    """`initial_indices` or the best vector, then greedily those that differ most from these."""
    selected_indices = list(initial_indices) or [int(qualities.argmax())]
    while len(selected_indices) < count:
        novelty = 1 - (vectors @ vectors[selected_indices].T).max(1)
        gains = np.maximum(novelty - MIN_NOVELTY, 0) ** 0.5 * qualities
        if gains.max() <= 0:
            break
        selected_indices.append(int(gains.argmax()))
    return selected_indices


def select_faces(
    images: list[EnrollmentImage], impostors: Impostors, *, force: bool = False
) -> Selection:
    """With `force`, the largest face of each image is assumed to be the subject's."""
    selection, candidates = Selection(), []
    for image in images:
        faces = image.faces[: 1 if force else MAX_FACES_PER_IMAGE]
        if any(face.quality.score >= MIN_ENROLLMENT_QUALITY for face in faces):
            candidates.append(EnrollmentImage(image.label, faces))
        else:
            selection.skipped.append((image.label, faces[0].quality.flaw if faces else NO_FACE))
    step = len(candidates) // (MAX_IMAGES + 1) + 1
    selection.skipped += [
        (image.label, NOT_NEEDED) for i, image in enumerate(candidates) if i % step
    ]
    candidates = candidates[::step]
    faces = [face for image in candidates for face in image.faces]
    if candidates and not force:
        faces = [faces[i] for i in _find_subject(candidates, impostors)]
    subject_face_ids, usable = set(map(id, faces)), []
    for image in candidates:
        face = next((face for face in image.faces if id(face) in subject_face_ids), None)
        if face and face.quality.score >= MIN_ENROLLMENT_QUALITY:
            usable.append((image.label, face))
        else:
            selection.skipped.append((image.label, face.quality.flaw if face else SOMEONE_ELSE))
    if not usable:
        flaws = [
            reason
            for _, reason in selection.skipped
            if reason not in (NO_FACE, SOMEONE_ELSE, NOT_NEEDED)
        ]
        problem = f"is good enough: {max(flaws, key=flaws.count)}" if flaws else "was found"
        raise EnrollmentError(
            f"No face {problem}. Use a close, sharp, well-lit view of the whole face."
        )
    vectors = l2_normalize(np.array([face.embedding for _, face in usable]))
    qualities = np.array([face.quality.score for _, face in usable])
    selected_indices = select_diverse_vectors(vectors, qualities, MAX_SAMPLES)
    selection.faces = [usable[index][1] for index in selected_indices]
    selection.skipped += [
        (label, NOT_NEEDED) for i, (label, _) in enumerate(usable) if i not in selected_indices
    ]
    return selection
