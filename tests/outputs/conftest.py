import pytest

from edge_face.outputs import mqtt
from edge_face.outputs.broker import Broker
from edge_face.outputs.home_assistant import Device

from ..mosquitto import Mosquitto
from .support import ALICE, BOB, close_output


@pytest.fixture
def broker(tmp_path):
    yield (broker := Mosquitto(tmp_path))
    broker.stop()


@pytest.fixture
def skip_discovery_delay(monkeypatch):
    monkeypatch.setattr(mqtt, "DISCOVERY_SECONDS", 0)


@pytest.fixture
def open_mqtt(broker):
    """Opens the MQTT output of the device `Front door`, whose node id is `door`."""
    outputs = []

    def open_mqtt(people=(ALICE, BOB), **options):
        outputs.append(mqtt.MqttOutput(Broker(broker.url), Device("Front door", "door"), **options))
        outputs[-1].set_people(people)
        return outputs[-1]

    yield open_mqtt
    for output in outputs:
        close_output(output, 0.1)
