"""Who logs in to the broker as whom.

A site either joins a broker with logins that exist, and then makes no file for it, or makes the password file and
access list for a Mosquitto of its own.
"""

import base64
import hashlib
import secrets
from pathlib import Path

import msgspec

from gaitlab.fleet.site import Site
from gaitnode.mqtt.broker import Broker
from gaitnode.mqtt.topics import ANY, GroupTopics, NodeTopics
from gaitnode.storage import write_atomically

Login = tuple[str, str]  # username and password

OPERATOR = "gaitlab"
# Many brokers have the second already, and a user who is listed twice stops Mosquitto. Sites of version 0.1 use it.
_HOME_ASSISTANT = ("gait-homeassistant", "homeassistant")
RESERVED = (OPERATOR, *_HOME_ASSISTANT)
_LOGIN_FILE = "home-assistant.txt"
_ROUNDS = 101  # Mosquitto's own choice; it hashes on its only thread, and our passwords are random


def set_up(site: Site, broker: Broker) -> None:
    """With a login, `broker` is joined. Without, the workstation and Home Assistant get new ones."""
    username, password = broker.login
    if not username:
        username, password = _new_login(site, OPERATOR)
        text = "username: {}\npassword: {}\n".format(*_new_login(site, _HOME_ASSISTANT[0]))
        write_atomically(site.folder / _LOGIN_FILE, text.encode())
    site.records.broker = msgspec.structs.replace(broker, url=str(broker.address), username=username, password=password)
    write_access(site)


def has_own_broker(site: Site) -> bool:
    return bool(site.records.logins)


def node_login(site: Site, node: str) -> Login:
    """For a node that was given none: a new one on the site's own broker, and the workstation's on a joined one."""
    if has_own_broker(site):
        return _new_login(site, node)
    return site.broker.username or "", site.broker.password or ""


def after_founding(site: Site) -> str:
    """This and the next two say what is left to do on the broker."""
    if not has_own_broker(site):
        return "The broker needs no change. `gaitlab fleet status` tries the login."
    return (
        f"For a broker of its own, install the two files in {_folder(site)} as docs/broker.md says. "
        f"Home Assistant's login is then in {site.folder / _LOGIN_FILE}.\n"
        "Never install them on a broker that has other clients: they would be shut out. To join such a broker, delete "
        "this new site and run `init` again with one of its logins, as in --broker mqtt://gait@host."
    )


def after_adding(site: Site, node: str, login: Login | None) -> str:
    if node in site.records.logins:
        return _reload(site)
    if login:
        return f"It logs in to the broker as {login[0]}."
    return f"It holds the workstation's login to the broker, {site.broker.username}; --login gives it another."


def after_removing(site: Site) -> str:
    if has_own_broker(site):
        return _reload(site)
    return "It can publish walks until you delete its login on the broker, or change the password if others share that."


def _reload(site: Site) -> str:
    return f"If the broker uses the two files in {_folder(site)}, copy them to it again, and reload it."


def _folder(site: Site) -> Path:
    return site.folder / "broker"


def _new_login(site: Site, username: str) -> Login:
    password = secrets.token_urlsafe(24)
    site.records.logins[username] = _hashed(password)
    return username, password


def _hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS)
    return f"$7${_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"


def write_access(site: Site) -> None:
    if not has_own_broker(site):
        return
    folder = _folder(site)
    folder.mkdir(0o700, exist_ok=True)
    passwords = "".join(f"{user}:{password}\n" for user, password in site.records.logins.items())
    write_atomically(folder / "passwords", passwords.encode())
    users = (f"user {user}\n" + "".join(f"topic {rule}\n" for rule in rules) for user, rules in _rules(site).items())
    write_atomically(folder / "acl", "\n".join(users).encode())


def _rules(site: Site) -> dict[str, list[str]]:
    broker = site.broker
    every = NodeTopics(broker, ANY)
    public = (every.walk, every.walk_cleared, every.availability, every.health, every.last_person, every.seen(ANY))
    operator = [f"readwrite {broker.prefix}/#", f"readwrite {every.discovery}", f"read {every.home_assistant}"]
    rules = {broker.login[0] or OPERATOR: operator}
    for user in _HOME_ASSISTANT:
        rules[user] = [f"readwrite {broker.discovery_prefix}/#", *(f"read {topic}" for topic in public)]
    for name, node in site.records.nodes.items():
        own = NodeTopics(broker, name)
        rules[name] = [
            f"readwrite {own.under('#')}",
            f"readwrite {GroupTopics(broker, node.group).under('#')}",
            f"readwrite {own.discovery}",
            f"read {own.home_assistant}",
        ]
    return {user: rules[user] for user in rules if user in site.records.logins}
