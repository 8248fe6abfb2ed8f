"""The messages behind Home Assistant's Visit and image entities."""

import json
import time

from .broker import BrokerConnection
from .event_queue import EventQueue
from .home_assistant import Device
from .notification import Notification

VISIT_FIELDS = "name", "camera", "visit_id", "time", "reason"


class AlertPublisher:
    """None of these messages is retained, so they are held while Home Assistant cannot receive."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.queue = EventQueue[Notification]("MQTT notifications")
        self._release_time = 0.0
        self._displayed: Notification | None = None

    def hold(self, seconds: float) -> None:
        """Publish nothing for `seconds`. This replaces an earlier hold, and 0 ends it."""
        self._release_time = time.monotonic() + seconds

    def get_hold_seconds(self) -> float:
        return max(0.0, self._release_time - time.monotonic())

    def publish_queued(self, connection: BrokerConnection) -> None:
        while not self.get_hold_seconds() and (notification := self.queue.peek()):
            event = notification.event
            if self._should_display(notification):
                self._displayed = notification
                self.publish_image(connection)
            fields = event.to_json()
            payload = {"event_type": event.event} | {key: fields[key] for key in VISIT_FIELDS}
            connection.publish(self._device.get_topic("visit"), json.dumps(payload))
            connection.flush()
            self.queue.acknowledge()

    def _should_display(self, notification: Notification) -> bool:
        """A departure may improve its own visit's image, but not replace a later visitor's."""
        if notification.event.event != "left":
            return bool(notification.image or self._displayed)
        return bool(
            notification.image
            and self._displayed
            and self._displayed.event.visit_id == notification.event.visit_id
        )

    def publish_image(self, connection: BrokerConnection) -> None:
        """Home Assistant keeps the image in memory only, and an empty payload clears it."""
        if self._displayed:
            connection.publish(self._device.get_topic("image"), self._displayed.image or b"")

    def clear_image_of(self, connection: BrokerConnection, person_ids: set[int]) -> None:
        if self._displayed and self._displayed.event.person_id in person_ids:
            if self._displayed.image:
                connection.publish(self._device.get_topic("image"), b"")
                connection.flush()
            self._displayed = None
