"""Founding a site, and letting nodes in and out."""

import base64
import json
import logging
import time
from pathlib import Path

import msgspec
from nacl.signing import SigningKey

from gaitlab.fleet import access
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.recovery import connect
from gaitlab.fleet.rollout import Rollout
from gaitlab.fleet.site import Node, Site
from gaitnode.errors import GaitError
from gaitnode.gallery.gallery import clean_name
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.tls import tls_context
from gaitnode.mqtt.topics import checked_id
from gaitnode.storage import write_atomically

log = logging.getLogger(__name__)

MOST_NODES = 500  # a manifest holds a key for each, and must fit in one message
CA_FILE = "broker-ca.pem"


def found_site(folder: Path, broker: Broker) -> Site:
    """With a login, the broker is joined as it is; without, the site makes the files for a broker of its own."""
    tls_context(broker)  # unusable files are refused before anything is written
    site = Site.open(folder)
    with site.locked() as records:
        if records.broker:
            raise GaitError(f"{folder} already holds a site; new keys would cut off its nodes")
        access.set_up(site, broker)
        site.save()
    return site


def add_node(site: Site, name: str, group: str, config: Path, login: access.Login | None = None) -> None:
    """Writes the node's config, which holds the only copy of its key. `login` is one that the broker has already."""
    checked_id(name, "a node's id")
    checked_id(group, "a group")
    with site.locked() as records:
        if name in {*records.nodes, *records.logins, *access.RESERVED}:
            raise GaitError(f"the id {name!r} is taken; choose another, or run `gaitlab fleet remove-node` first")
        if len(records.nodes) >= MOST_NODES:
            raise GaitError(f"a site has at most {MOST_NODES} nodes")
        if config.exists():
            raise GaitError(f"{config} exists, and may hold another node's key; choose another name with -o")
        key, login = SigningKey.generate(), login or access.node_login(site, name)
        authority = site.broker.ca_file.read_bytes() if site.broker.ca_file else None
        try:
            if authority:
                write_atomically(config.with_name(CA_FILE), authority)
            write_atomically(config, _config_text(site, name, group, key, login).encode())
        except OSError as error:
            raise GaitError(f"cannot write {config}: {error.strerror}") from error
        records.nodes[name] = Node(group, bytes(key.verify_key), time.time())
        site.save()
        access.write_access(site)
        if group not in records.pushed:
            return
        site.note_pushed(group, unsent=True)  # the newcomer has no key to the last release
        site.save()
    try:
        with connect(site) as connection, site.locked():
            Rollout(connection, [group])
    except GaitError as error:
        log.warning("%s cannot read the current gallery until you run `gaitlab fleet push`: %s", name, error)


def set_place(site: Site, camera: str, **changes: str | None) -> None:
    """`changes` are fields of `Place`; the others stay."""
    with site.locked() as records:
        site.node(camera)
        place = msgspec.structs.replace(site.place(camera), **changes)
        if place.arriving and place.arriving == place.leaving:
            raise GaitError(f"{place.arriving} cannot mean both arriving and leaving; `none` clears a direction")
        if changes:
            records.places[camera] = msgspec.structs.replace(place, room=clean_name(place.room))
            site.save()


def remove_node(site: Site, name: str) -> None:
    """Stops trusting the node. This needs no broker; `rotate_out` does."""
    with site.locked() as records:
        if name in records.nodes or name not in records.leaving:
            records.leaving[name] = site.node(name)
            del records.nodes[name]
            records.logins.pop(name, None)
            records.places.pop(name, None)
            site.save()
        access.write_access(site)


def rotate_out(connection: Connection, name: str) -> Rollout:
    """Replaces the gallery key that a removed node held, and clears what it left on the broker."""
    topics = connection.topics(name)
    with connection.site.locked() as records:
        left = connection.retained([topics.under("#"), topics.discovery])
        connection.send(Message(topic, b"", retained=True) for topic in left)
        return Rollout(connection, [records.leaving.pop(name).group])


def _config_text(site: Site, name: str, group: str, key: SigningKey, login: access.Login) -> str:
    """Only the login can hold a quote or a backslash, which TOML escapes as JSON does."""
    broker = site.broker
    username, password = (json.dumps(text, ensure_ascii=False) for text in login)
    ca_file = f'ca_file = "{CA_FILE}"\n' if broker.ca_file else ""
    return f"""\
# This file holds the node's secret key and password. Keep it on that node alone.
id = "{name}"

[camera]
source = "picamera"  # or "/dev/video0", or "rtsp://host/stream" with a username and password

[broker]
url = "{broker.address}"
username = {username}
password = {password}
{ca_file}prefix = "{broker.prefix}"
discovery_prefix = "{broker.discovery_prefix}"

[fleet]
group = "{group}"
site_key = "{base64.b64encode(bytes(site.key.verify_key)).decode()}"
node_key = "{base64.b64encode(bytes(key)).decode()}"
"""
