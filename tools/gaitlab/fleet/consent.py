"""The owner's agreement that nodes send silhouettes to the hub, and bringing it to the nodes."""

from collections.abc import Iterator

import msgspec

from gaitlab.database import Database
from gaitlab.fleet.connection import Connection
from gaitlab.fleet.rollout import Result, Rollout
from gaitlab.fleet.site import Site
from gaitnode.fleet.messages import Receipt, Terms
from gaitnode.fleet.signing import signed
from gaitnode.mqtt.link import Message
from gaitnode.mqtt.topics import ANY, GroupTopics, node_of


def set_terms(site: Site, *, agreed: bool | None = None) -> None:
    """They follow the site's retention settings, so call it without `agreed` when those may have changed."""
    settings = Database(site.folder).settings
    with site.locked() as records:
        if agreed is None and not records.terms.agreed:
            return
        terms = Terms(records.terms.sequence, agreed is not False, settings.silhouette_days, settings.history_days)
        # An answer that seems to change nothing is still news to nodes that are ahead of a restored site.
        if agreed is not None or terms != records.terms:
            records.terms = msgspec.structs.replace(terms, sequence=site.next_sequence())
            site.save()


def terms_messages(site: Site) -> list[Message]:
    """One for each group, since a node may read only its own group's topics."""
    groups = {node.group for node in site.records.nodes.values()} if site.records.terms.sequence else ()
    topics = (GroupTopics(site.broker, group).terms for group in sorted(groups))
    return [Message(topic, signed(site.key, topic, site.records.terms), retained=True) for topic in topics]


def publish_terms(connection: Connection, timeout: float) -> Iterator[Result]:
    """A result for each node, as it comes. One that confirms a withdrawal has emptied its queue."""
    with connection.site.locked() as records:
        connection.send(terms_messages(connection.site))
        Rollout(connection)  # for the site's records, so that a restored backup cannot undo a withdrawal
    awaited = set(records.nodes)
    connection.follow(connection.topics(ANY).receipt)
    for news in connection.listen(timeout):
        if isinstance(news, Message) and (node := node_of(news.topic)) in awaited:
            receipt = connection.signed_by(node, connection.topics(node).receipt, news, Receipt)
            if receipt and (receipt.outdated or receipt.terms >= records.terms.sequence):
                awaited.remove(node)
                old = Result(node, "needs upgrading", "it sends no silhouettes until then")
                yield old if receipt.outdated else Result(node, "confirmed")
        if not awaited:
            break
    yield from (Result(node, "no answer", "it catches up when it is back") for node in sorted(awaited))
