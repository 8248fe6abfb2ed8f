"""The values that a gallery stores. An `id` is local to one file; a `uid` is globally unique."""

import hashlib
import time
import uuid
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple, TypeAlias

from ..vision.lighting import LIGHTING_SIZE
from .codec import encode_time

PersonReference: TypeAlias = str | int
"""A name, a uid, or an integer id."""
TombstoneKind: TypeAlias = Literal["person", "sample", "visit"]
OUT_OF_REACH = (
    "Earlier exports, and copies or backups of the gallery's file.",
    "Other devices and the synchronization server, until they next synchronize or import.",
    "Recordings, contact sheets, sorted photos, and the photos that were enrolled.",
    "What Home Assistant, a phone, an event hook or a terminal's log has stored.",
    "The spare blocks of an SD card or SSD.",
)
"""The places from which an erasure cannot remove a person."""


def generate_uid() -> str:
    return str(uuid.uuid4())


def increment_version(*versions: int) -> int:
    """A hybrid logical clock: above all of `versions` whatever the system clock says."""
    return max(max(versions, default=0) + 1, int(time.time() * 1000))


@dataclass(frozen=True)
class Person:
    name: str
    samples: int
    """The number of samples, without corrections."""
    id: int = field(default=0, compare=False)
    uid: str = field(default="", compare=False)
    entity_key: str = field(default="", compare=False)
    """The id of their Home Assistant entity. It never changes."""
    consent_note: str | None = None
    consent_expiry: date | None = None
    """The last day, in local time, on which they are recognized."""

    @property
    def is_consent_expired(self) -> bool:
        return self.consent_expiry is not None and self.consent_expiry < date.today()


class Embedding(NamedTuple):
    """One model's description of a crop."""

    vector: bytes
    quality: float
    model_name: str = ""


@dataclass(frozen=True)
class Sample:
    """Immutable: it is only ever added and removed."""

    crop: bytes = field(repr=False)
    """The 112x112 ArcFace crop, as JPEG."""
    quality: float
    """The quality at enrollment. Matching uses each embedding's own."""
    embeddings: dict[str, Embedding] = field(default_factory=dict, repr=False)
    """By the digest of the model."""
    is_them: bool = True
    """False for a correction: a face that must never be given this person's name."""
    lighting: bytes = field(default=bytes(LIGHTING_SIZE), repr=False)
    added: str = field(default_factory=encode_time)
    uid: str = field(default_factory=generate_uid)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.crop).hexdigest()


@dataclass(frozen=True)
class SampleInfo:
    """A stored sample, without its crop and embeddings."""

    id: int
    uid: str
    person_id: int
    added: str
    quality: float
    is_them: bool


@dataclass(frozen=True)
class PersonRecord:
    """A person's replicated state: two last-writer-wins registers, the name and the consent."""

    uid: str
    name: str
    name_version: int
    consent_note: str | None = None
    consent_expiry: str | None = None
    consent_version: int = 0


class SampleRecord(NamedTuple):
    person_uid: str
    sample: Sample


class Tombstone(NamedTuple):
    """A permanent record of a removal. It holds no name and no face."""

    uid: str
    kind: TombstoneKind
    person_uid: str | None = None
    """The owner of a removed sample."""


class Link(NamedTuple):
    """States that two uids are the same person."""

    first_uid: str
    second_uid: str


@dataclass(frozen=True)
class Erasure:
    """What forgetting one person removed."""

    name: str
    uid: str
    sample_count: int
    correction_count: int
    """Their own corrections, and other people's corrections that showed their face."""
    visit_count: int
    """Visits under their name."""
    unnamed_visit_count: int
    """Visits without a name that showed their face."""
    image_count: int
    """The images of both kinds of visit."""
    out_of_reach: tuple[str, ...] = OUT_OF_REACH
