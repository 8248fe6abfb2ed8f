"""Scores the camera pipeline on a clip whose boxes and identities are listed in a CSV file."""

import csv
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...capture.sources import open_source
from ...enrollment.sample_selection import EnrollmentImage
from ...errors import EnrollmentError
from ...recognizer import Recognizer
from ...service.cameras import create_pipeline
from ...settings import CameraSettings
from ...tracking.runner import run_pipeline
from ...vision.faces import round_box
from ...vision.geometry import compute_iou

MIN_IOU = 0.3
GroundTruth = dict[int, list[tuple[int, Array]]]
"""For each frame, each face's person and box."""


def read_ground_truth(path: Path) -> GroundTruth:
    truth = defaultdict(list)
    with path.open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            box = np.array([row[key] for key in "xywh"], float)
            truth[int(row["frame"])].append((int(row["person"]), box))
    return dict(truth)


def compute_recall(truth: GroundTruth, lines: list[dict[str, Any]]) -> float:
    detections = {
        line["frame"]: [face["box"] for face in line["faces"]]
        for line in lines
        if line["event"] == "frame"
    }
    hits = [
        compute_iou(box[None], np.reshape(detections.get(frame, []), (-1, 4))).max(initial=0)
        > MIN_IOU
        for frame, faces in truth.items()
        for _, box in faces
    ]
    return float(np.mean(hits))


def _find_person(truth: GroundTruth, frame: int, box: list[int]) -> int | None:
    faces = truth.get(frame, [])
    overlaps = compute_iou(
        np.array([box], float), np.reshape([true_box for _, true_box in faces], (-1, 4))
    )[0]
    return faces[overlaps.argmax()][0] if overlaps.max(initial=0) > MIN_IOU else None


@dataclass
class Visit:
    people: Counter[int] = field(default_factory=Counter)
    """The number of frames in which the track overlapped each listed person."""
    name: str | None = None
    decision_frame: int | None = None
    """The frame index of its `recognized` event, or else of its `unknown` event."""

    @property
    def person(self) -> int | None:
        return max(self.people, key=self.people.__getitem__, default=None)


def collect_visits(recognizer: Recognizer, clip: Path, truth: GroundTruth) -> list[Visit]:
    """Return the reported visits, each with the true identity of its track."""
    visits: dict[int, Visit] = defaultdict(Visit)
    with closing(open_source(clip)) as source:
        for step in run_pipeline(create_pipeline(recognizer, CameraSettings()), source):
            for face in step.faces if step.frame and step.is_processed else ():
                if step.frame and (person := _find_person(truth, step.frame.index, face.box)):
                    visits[face.track].people[person] += 1
            for event in step.events:
                if event.event != "left":
                    visits[event.track].name, visits[event.track].decision_frame = (
                        event.name,
                        event.frame,
                    )
    return [visit for visit in visits.values() if visit.decision_frame is not None]


def enroll_half(recognizer: Recognizer, clip: Path, truth: GroundTruth) -> dict[str, int]:
    """Enroll every second person from three frames. Return each one's first frame index."""
    frames = defaultdict(list)
    for index, faces in sorted(truth.items()):
        for person, _ in faces:
            frames[person].append(index)
    sample_frames = {
        (frames[person][int(len(frames[person]) * fraction)], person)
        for person in sorted(frames)[::2]
        for fraction in (0.7, 0.8, 0.9)
    }
    enrollment_images = defaultdict(list)
    with closing(open_source(clip)) as source:
        for frame in filter(None, source):
            for person in (person for index, person in sample_frames if index == frame.index):
                detections = recognizer.embed(frame.image)
                person_faces = [
                    f
                    for f in detections
                    if _find_person(truth, frame.index, round_box(f.box)) == person
                ]
                enrollment_images[person].append(EnrollmentImage("", person_faces))
    for person, person_images in enrollment_images.items():
        with suppress(EnrollmentError):
            recognizer.enroller.enroll_images(str(person), person_images)
    return {person.name: frames[int(person.name)][0] for person in recognizer.gallery.people()}
