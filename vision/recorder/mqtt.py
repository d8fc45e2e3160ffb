"""Publish events and states over MQTT, and announce each camera to Home Assistant."""

import json
import re
import threading
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from vision.recorder.alerts import Undelivered
from vision.recorder.config import MqttConfig, password_of

# Each is a topic under the camera's, and one of Home Assistant's classes of binary sensor.
_SENSORS = ("motion", "tamper", "connectivity")
_SENSOR_OF_KIND = {"motion": "motion", "offline": "connectivity"}
_MAX_UNACKNOWLEDGED = 1000
_FAREWELL_S = 1.0


def slug(name: str) -> str:
    """Home Assistant takes only ASCII in ids. A checksum keeps changed names apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return (
        plain
        if plain == name
        else f"{plain.strip('_') or 'camera'}_{zlib.crc32(name.encode()):08x}"
    )


class Broker:
    """A connection that mends itself, and then publishes every state anew."""

    def __init__(self, config: MqttConfig, cameras: Sequence[str]) -> None:
        self._config = config
        self._cameras = cameras
        self._availability = f"{config.prefix}/available"
        self._open_events: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()
        self._refusal = "no connection"
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if config.user:
            client.username_pw_set(config.user, password_of(config, "alerts.mqtt"))
        if config.tls:
            client.tls_set()
        client.will_set(self._availability, "offline", qos=1, retain=True)
        client.max_queued_messages_set(_MAX_UNACKNOWLEDGED + 10 * len(cameras))
        client.reconnect_delay_set(1, 15)
        client.on_connect = self._greet

    def connect(self) -> None:
        port = self._config.port or (8883 if self._config.tls else 1883)
        self._client.connect_async(self._config.host, port)
        self._client.loop_start()

    def note(self, record: dict[str, Any]) -> None:
        """Follow the states apart from delivery, which drops records that grow stale."""
        step = {"start": 1, "end": -1}.get(record["state"], 0)
        with self._lock:
            self._open_events[record["camera"], _sensor(record)] += step

    def deliver(self, record: dict[str, Any]) -> None:
        if not self._client.is_connected():
            raise Undelivered(self._refusal)
        camera = record["camera"]
        self._client.publish(self._topic(camera, "event"), json.dumps(record), qos=1)
        if record["plate"]:
            sighting = {"event_type": "plate", **record["plate"], "id": record["id"]}
            self._client.publish(self._topic(camera, "plate"), json.dumps(sighting), qos=1)
        elif record["state"] == "start":
            self._publish_state(camera, _sensor(record), is_open=True)
        else:
            self._publish_state(camera, _sensor(record))

    def close(self) -> None:
        if self._client.is_connected():
            farewell = self._client.publish(self._availability, "offline", qos=1, retain=True)
            if not farewell.rc:
                farewell.wait_for_publish(timeout=_FAREWELL_S)
        self._client.disconnect()
        self._client.loop_stop()

    def _greet(self, client: Client, _: object, __: object, reason: Any, ___: object) -> None:
        if reason.is_failure:
            self._refusal = str(reason).lower()
            return
        self._refusal = "no connection"
        for camera in self._cameras:
            for topic, description in self._discovery(camera):
                client.publish(topic, json.dumps(description), qos=1, retain=True)
            for sensor in _SENSORS:
                self._publish_state(camera, sensor)
        client.publish(self._availability, "online", qos=1, retain=True)

    def _publish_state(self, camera: str, sensor: str, *, is_open: bool = False) -> None:
        # The parts of a long event overlap by their post-roll, so the open ones are counted.
        # Published under the lock, or a greeting could overwrite a newer state with an older one.
        with self._lock:
            is_open |= self._open_events[camera, sensor] > 0
            state = "ON" if is_open != (sensor == "connectivity") else "OFF"
            self._client.publish(self._topic(camera, sensor), state, qos=1, retain=True)

    def _topic(self, camera: str, leaf: str) -> str:
        return f"{self._config.prefix}/{slug(camera)}/{leaf}"

    def _discovery(self, camera: str) -> Iterator[tuple[str, dict[str, Any]]]:
        node = f"{slug(self._config.prefix)}_{slug(camera)}"
        plate_topic = self._topic(camera, "plate")
        entities: list[tuple[str, str, dict[str, Any]]] = [
            (
                "binary_sensor",
                name,
                {"device_class": name, "state_topic": self._topic(camera, name)},
            )
            for name in _SENSORS
        ]
        last_plate = {
            "value_template": "{{ value_json.text }}",
            "json_attributes_topic": plate_topic,
        }
        entities += [
            ("sensor", "last_plate", {"state_topic": plate_topic, **last_plate}),
            # A sensor does not change when the same car comes twice; an event fires each time.
            ("event", "plate", {"state_topic": plate_topic, "event_types": ["plate"]}),
        ]
        for component, name, details in entities:
            description = {
                "name": name.replace("_", " ").capitalize(),
                "unique_id": f"{node}_{name}",
                "availability_topic": self._availability,
                "device": {"identifiers": [node], "name": camera, "manufacturer": "kvision"},
            }
            yield (
                f"{self._config.discovery_prefix}/{component}/{node}/{name}/config",
                description | details,
            )


def _sensor(record: dict[str, Any]) -> str:
    return _SENSOR_OF_KIND.get(record["kind"], "tamper")
