"""One camera's events, presence and Home Assistant discovery, over MQTT."""

import json
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import closing

from ..errors import OutputError
from ..tracking.events import Event, FrameResult
from .base import EnrolledPerson, Output
from .broker import Broker, BrokerConnection
from .cooldown import Cooldown
from .event_queue import POLL_SECONDS, EventQueue
from .home_assistant import STATUS_TOPIC, Device
from .mqtt_alerts import AlertPublisher
from .mqtt_state import People, Presence, RetainedState
from .notification import Notification

MIN_RETRY_SECONDS, MAX_RETRY_SECONDS = 1, 4
"""A longer delay could miss the `online` that Home Assistant sends after it reconnects."""
MIN_CLOSE_SECONDS = 0.1
DISCOVERY_SECONDS = 2
"""How long Home Assistant gets to subscribe to a new entity's topic."""
RESUBSCRIBE_TIMEOUT_SECONDS = 20
"""The wait for Home Assistant's `online` after an outage. It reconnects every 10 s."""
RESTART_TIMEOUT_SECONDS = 600
"""The wait for its `online` after its `offline`."""
DRAIN_TIMEOUT_SECONDS, DRAIN_DISCONNECTED_TIMEOUT_SECONDS = 30, 4
log = logging.getLogger(__name__)


class MqttOutput(Output):
    """Each camera has its own connection, because a connection has only one last will.

    It connects after the first `set_people`, since an empty list would delete every sensor.
    """

    def __init__(
        self,
        broker: Broker,
        device: Device,
        publish_images: bool = False,
        cooldown: Cooldown | None = None,
    ) -> None:
        self._broker, self._device = broker, device
        self._publish_images, self._cooldown = publish_images, cooldown
        self._state, self._alerts = RetainedState(device, publish_images), AlertPublisher(device)
        # Each event carries the presence after it, so that a dropped event leaves no sensor on.
        self._events = EventQueue[tuple[Notification, Presence]]("MQTT")
        self._people: People = {}
        self._removed_ids: set[int] = set()
        self._person_ids_by_visit: dict[str, int | None] = {}
        self._last_person_id: int | None = None
        self._published_presence = Presence()
        self._is_online, self._is_connected, self._failure = True, False, ""
        self._wake, self._closing, self._abort = (threading.Event() for _ in range(3))
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def handle_result(self, result: FrameResult) -> None:
        for event in self._cooldown.select_events(result) if self._cooldown else result.events:
            self._alerts.queue.put(self._create_notification(event, self._publish_images))
        for event in result.events:
            self._person_ids_by_visit.pop(event.visit_id, None)
            if event.event == "recognized":
                self._person_ids_by_visit[event.visit_id] = self._last_person_id = event.person_id
            presence = Presence(frozenset(self._person_ids_by_visit.values()), self._last_person_id)
            self._events.put((self._create_notification(event, with_image=False), presence))
            self._wake.set()

    def _create_notification(self, event: Event, with_image: bool) -> Notification:
        return Notification.from_event(event, with_image).anonymize(self._removed_ids)

    def set_online(self, is_online: bool) -> None:
        self._is_online = is_online
        self._wake.set()

    def set_people(self, people: Sequence[EnrolledPerson]) -> None:
        people_by_id = {person.id: person for person in people}
        removed_ids = (self._removed_ids | self._people.keys()) - people_by_id.keys()
        self._people, self._removed_ids = people_by_id, removed_ids
        self._events.replace_items(lambda item: (item[0].anonymize(removed_ids), item[1]))
        self._alerts.queue.replace_items(lambda item: item.anonymize(removed_ids))
        self._wake.set()
        if self._thread.ident is None:
            self._thread.start()

    def _run(self) -> None:
        will = self._device.get_topic("availability"), "offline"
        while not self._abort.is_set():
            try:
                with closing(BrokerConnection(self._broker, will, self._wake.set)) as connection:
                    self._start_session(connection)
                    self._publish_until_closed(connection)
                return
            except OutputError as error:
                if not self._failure:
                    log.warning("%s Events will wait for it.", error)
                    retry_seconds = MIN_RETRY_SECONDS
                self._is_connected, self._failure = False, str(error)
                self._abort.wait(retry_seconds)
                retry_seconds = min(2 * retry_seconds, MAX_RETRY_SECONDS)

    def _start_session(self, connection: BrokerConnection) -> None:
        is_undiscovered = self._state.restore(connection, self._people)
        connection.subscribe([STATUS_TOPIC])
        event_topic = self._device.get_topic("event")
        log.info("Connected to the broker %s; events go to %s.", self._broker.label, event_topic)
        if self._failure:
            self._alerts.hold(max(RESUBSCRIBE_TIMEOUT_SECONDS, self._alerts.get_hold_seconds()))
        elif is_undiscovered:
            self._publish_state(connection, self._is_online)
            self._closing.wait(DISCOVERY_SECONDS)
        self._is_connected, self._failure = True, ""

    def _publish_until_closed(self, connection: BrokerConnection) -> None:
        while True:
            self._wake.clear()
            is_closing = self._closing.is_set()
            self._handle_status(connection, connection.take_messages().get(STATUS_TOPIC))
            self._publish_state(connection, self._is_online)
            self._alerts.clear_image_of(connection, self._removed_ids)
            if is_closing:
                self._alerts.hold(0)
            self._publish_queued(connection)
            if is_closing:
                self._publish_state(connection, is_online=False)
                return
            self._wake.wait(self._alerts.get_hold_seconds() if self._alerts.queue else None)

    def _handle_status(self, connection: BrokerConnection, status: str | None) -> None:
        if status == "offline":
            self._alerts.hold(RESTART_TIMEOUT_SECONDS)
        elif status == "online":
            self._state.invalidate()
            self._alerts.publish_image(connection)
            self._alerts.hold(min(DISCOVERY_SECONDS, self._alerts.get_hold_seconds()))

    def _publish_state(self, connection: BrokerConnection, is_online: bool) -> None:
        self._state.publish(connection, self._people, self._published_presence, is_online)

    def _publish_queued(self, connection: BrokerConnection) -> None:
        self._alerts.publish_queued(connection)
        while item := self._events.peek():
            # Alerts go first, so that an image precedes its event on both event topics.
            self._alerts.publish_queued(connection)
            notification, self._published_presence = item
            payload = json.dumps(notification.event.to_json())
            connection.publish(self._device.get_topic("event"), payload)
            self._publish_state(connection, self._is_online)
            self._events.acknowledge()

    def drain(self, stop: threading.Event) -> None:
        start_time = time.monotonic()
        while self._events or self._alerts.queue or not self._is_connected:
            timeout = DRAIN_DISCONNECTED_TIMEOUT_SECONDS if self._failure else DRAIN_TIMEOUT_SECONDS
            if stop.wait(POLL_SECONDS) or time.monotonic() > start_time + timeout:
                return

    def close(self, deadline: float) -> None:
        self._closing.set()
        self._wake.set()
        if self._thread.is_alive():
            timeout = 0 if self._failure else deadline - time.monotonic()
            self._thread.join(max(MIN_CLOSE_SECONDS, timeout))
        self._abort.set()
        queues = self._events, self._alerts.queue
        if lost_count := max(len(queue) + queue.dropped_count for queue in queues):
            log.warning("MQTT: %d events could not be delivered.", lost_count)
