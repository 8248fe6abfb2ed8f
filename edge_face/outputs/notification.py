"""An event in the form in which it waits for delivery."""

from dataclasses import dataclass, replace

from ..gallery.codec import encode_jpeg
from ..tracking.events import Event

JPEG_QUALITY = 90


@dataclass(frozen=True)
class Notification:
    event: Event
    """Without `best_crop`, which is several times larger than its JPEG."""
    image: bytes | None

    @classmethod
    def from_event(cls, event: Event, with_image: bool) -> "Notification":
        best_crop = event.best_crop if with_image else None
        image = encode_jpeg(best_crop.crop, JPEG_QUALITY) if best_crop else None
        return cls(replace(event, best_crop=None), image)

    def anonymize(self, person_ids: set[int]) -> "Notification":
        """Remove the name and the image, if they belong to one of `person_ids`."""
        if self.event.person_id not in person_ids:
            return self
        return Notification(replace(self.event, name=None, person_id=None), None)
