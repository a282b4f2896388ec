"""Founding a site, and letting nodes in and out."""

import base64
import logging
import time
from pathlib import Path

import msgspec
from nacl.signing import SigningKey

from gaitlab.fleet.access import HOME_ASSISTANT, OPERATOR, hashed, new_password, write_access
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.recovery import connect
from gaitlab.fleet.rollout import Rollout
from gaitlab.fleet.site import Node, Site
from gaitnode.errors import GaitError
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.tls import tls_context
from gaitnode.mqtt.topics import checked_id
from gaitnode.storage import write_atomically

log = logging.getLogger(__name__)

MOST_NODES = 500  # a manifest holds a key for each, and must fit in one message
CA_FILE = "broker-ca.pem"
LOGIN_FILE = "home-assistant.txt"


def found_site(folder: Path, broker: Broker) -> Site:
    """A login in the broker's URL becomes the workstation's; otherwise one is made."""
    tls_context(broker)  # unusable files are refused before anything is written
    username, password = broker.login[0] or OPERATOR, broker.login[1] or new_password()
    if username == HOME_ASSISTANT:
        raise GaitError(f"the login {username!r} is for Home Assistant; give the workstation another, or none")
    site = Site.create(
        folder, msgspec.structs.replace(broker, url=str(broker.address), username=username, password=password)
    )
    for_home_assistant = new_password()
    site.records.logins = {username: hashed(password), HOME_ASSISTANT: hashed(for_home_assistant)}
    write_atomically(folder / LOGIN_FILE, f"username: {HOME_ASSISTANT}\npassword: {for_home_assistant}\n".encode())
    write_access(site)
    site.save()
    return site


def add_node(site: Site, name: str, group: str, config: Path) -> None:
    """Writes the node's config, which holds the only copy of its key and password."""
    checked_id(name, "a node's id")
    checked_id(group, "a group")
    with site.locked() as records:
        if name in records.logins or name == OPERATOR:
            raise GaitError(f"the id {name!r} is taken; choose another, or run `gaitlab fleet remove-node` first")
        if len(records.nodes) >= MOST_NODES:
            raise GaitError(f"a site has at most {MOST_NODES} nodes")
        if config.exists():
            raise GaitError(f"{config} exists, and may hold another node's key; choose another name with -o")
        key, password = SigningKey.generate(), new_password()
        authority = records.broker.ca_file.read_bytes() if records.broker.ca_file else None
        try:
            if authority:
                write_atomically(config.with_name(CA_FILE), authority)
            write_atomically(config, _config_text(site, name, group, key, password).encode())
        except OSError as error:
            raise GaitError(f"cannot write {config}: {error.strerror}") from error
        records.nodes[name], records.logins[name] = Node(group, bytes(key.verify_key), time.time()), hashed(password)
        site.save()
        write_access(site)
        if group not in records.pushed:
            return
        site.note_pushed(group, unsent=True)  # the newcomer has no key to the last release
        site.save()
    try:
        with connect(site) as connection, site.locked():
            Rollout(connection, [group])
    except GaitError as error:
        log.warning("%s cannot read the current gallery until you run `gaitlab fleet push`: %s", name, error)


def remove_node(site: Site, name: str) -> None:
    """Stops trusting the node. This needs no broker; `rotate_out` does."""
    with site.locked() as records:
        if name in records.nodes or name not in records.leaving:
            records.leaving[name] = site.node(name)
            del records.nodes[name], records.logins[name]
            site.save()
        write_access(site)


def rotate_out(connection: Connection, name: str) -> Rollout:
    """Replaces the gallery key that a removed node held, and clears what it left on the broker."""
    topics = connection.topics(name)
    with connection.site.locked() as records:
        left = connection.retained([topics.under("#"), topics.discovery])
        connection.send(Message(topic, b"", retained=True) for topic in left)
        return Rollout(connection, [records.leaving.pop(name).group])


def _config_text(site: Site, name: str, group: str, key: SigningKey, password: str) -> str:
    """No value here can hold a quote or a backslash."""
    broker = site.records.broker
    ca_file = f'ca_file = "{CA_FILE}"\n' if broker.ca_file else ""
    return f"""\
# This file holds the node's secret key and password. Keep it on that node alone.
id = "{name}"

[camera]
source = "picamera"  # or "/dev/video0", or "rtsp://host/stream" with a username and password

[broker]
url = "{broker.address}"
username = "{name}"
password = "{password}"
{ca_file}prefix = "{broker.prefix}"
discovery_prefix = "{broker.discovery_prefix}"

[fleet]
group = "{group}"
site_key = "{base64.b64encode(bytes(site.key.verify_key)).decode()}"
node_key = "{base64.b64encode(bytes(key)).decode()}"
"""
