"""Mosquitto's password file and access list, made from the site's records."""

import base64
import hashlib
import secrets

from gaitlab.fleet.site import Site
from gaitnode.mqtt.topics import ANY, GroupTopics, NodeTopics
from gaitnode.storage import write_atomically

OPERATOR, HOME_ASSISTANT = "gaitlab", "homeassistant"
_ROUNDS = 101  # Mosquitto's own choice; it hashes on its only thread, and our passwords are random


def new_password() -> str:
    return secrets.token_urlsafe(24)


def hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    return f"$7${_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"


def write_access(site: Site) -> None:
    folder = site.folder / "broker"
    folder.mkdir(0o700, exist_ok=True)
    passwords = "".join(f"{user}:{password}\n" for user, password in site.records.logins.items())
    write_atomically(folder / "passwords", passwords.encode())
    users = (f"user {user}\n" + "".join(f"topic {rule}\n" for rule in rules) for user, rules in _rules(site).items())
    write_atomically(folder / "acl", "\n".join(users).encode())


def _rules(site: Site) -> dict[str, list[str]]:
    broker = site.records.broker
    every = NodeTopics(broker, ANY)
    public = (every.walk, every.walk_cleared, every.availability, every.health, every.last_person, every.seen(ANY))
    rules = {
        broker.login[0] or OPERATOR: [f"readwrite {broker.prefix}/#", f"readwrite {every.discovery}"],
        HOME_ASSISTANT: [f"readwrite {broker.discovery_prefix}/#", *(f"read {topic}" for topic in public)],
    }
    for name, node in site.records.nodes.items():
        own = NodeTopics(broker, name)
        rules[name] = [
            f"readwrite {own.under('#')}",
            f"readwrite {GroupTopics(broker, node.group).under('#')}",
            f"readwrite {own.discovery}",
            f"read {own.home_assistant}",
        ]
    return rules
