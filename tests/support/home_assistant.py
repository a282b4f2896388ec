"""A stand-in for Home Assistant's MQTT integration, with its rules for removals and for event entities."""

import json
from types import SimpleNamespace

from jinja2 import StrictUndefined, Template
from paho.mqtt.client import topic_matches_sub


class HomeAssistant:
    """Of one node. Its registry and the walk event's attributes outlast a restart; what it has discovered does not."""

    def __init__(self):
        self.registry, self.walks = {}, []
        self._discovered = {}

    def restart(self):
        self._discovered = {}

    def hear(self, messages):
        for message in messages:
            walk = self._discovered.get("walk")
            if message.topic.endswith("/config"):
                self._discover(json.loads(message.payload)["components"])
            elif walk and topic_matches_sub(walk["state_topic"], message.topic) and not message.retained:
                this = SimpleNamespace(attributes=self.walks[-1] if self.walks else {})
                template = Template(walk["value_template"], undefined=StrictUndefined)
                if rendered := template.render(value_json=json.loads(message.payload), this=this):
                    self.walks.append(json.loads(rendered))
                    assert self.walks[-1]["event_type"] in walk["event_types"]
        return self

    def shows(self, name):
        return name in json.dumps([self.registry, self.walks[-1:]])

    def _discover(self, components):
        for key, entity in components.items():
            if len(entity) > 1:
                self.registry[key] = self._discovered[key] = entity
            elif self._discovered.pop(key, None):
                del self.registry[key]
