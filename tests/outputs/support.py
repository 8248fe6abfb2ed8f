"""Events and people for the outputs' tests, which need no model."""

import time
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from edge_face.capture.frame import Frame
from edge_face.outputs.cooldown import Cooldown
from edge_face.tracking.events import BestCrop, Event, FrameResult

CLOSE_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    entity_key: str


ALICE, BOB = Person(1, "alice", "key1"), Person(2, "bob", "key2")


def make_event(kind, visit=1, person=None, face=0, camera="door", **fields):
    """Events with the same `face` have the same embedding, and a crop of that brightness."""
    best_crop = BestCrop(np.full((112, 112, 3), face, np.uint8), np.eye(256)[face], 0.9)
    return Event(
        kind,
        datetime.now().astimezone(),
        frame=0,
        track=visit,
        name=person and person.name,
        score=0.5,
        box=[0, 0, 50, 50],
        camera=camera,
        visit_id=f"visit{visit}",
        person_id=person and person.id,
        best_crop=best_crop,
        **fields,
    )


def make_result(*events, seconds=0.0, image=None, faces=(), camera="door"):
    frame = Frame.from_image(0, seconds, image)
    return FrameResult(frame, list(faces), list(events), is_processed=True, camera=camera)


def make_visit(visit, person=None, face=0, seconds=0.0, camera="door"):
    """A result that holds a whole visit."""
    kinds = "recognized" if person else "unknown", "left"
    events = (make_event(kind, visit, person, face, camera) for kind in kinds)
    return make_result(*events, seconds=seconds, camera=camera)


def make_cooldown(seconds=60):
    return Cooldown(seconds, lambda first, second, _count: first.vector @ second.vector > 0.5)


def close_output(output, timeout=CLOSE_TIMEOUT_SECONDS):
    output.close(time.monotonic() + timeout)
