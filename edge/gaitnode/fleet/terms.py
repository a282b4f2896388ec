"""Whether the site's owner has agreed that nodes send silhouettes. Until a node is told so, it sends none."""

import contextlib
import logging
from pathlib import Path

from gaitnode.fleet.messages import Terms
from gaitnode.fleet.signing import Rejected, verified
from gaitnode.fleet.store import Member
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Link, Message
from gaitnode.storage import write_atomically

log = logging.getLogger(__name__)


class TermsSync(Handler):
    """Keeps the newest on disk as they were signed, so that older ones cannot be played to the node again."""

    def __init__(self, link: Link, member: Member, file: Path) -> None:
        self.terms = Terms()
        self._link, self._site, self._topic, self._file = link, member.site, member.group.terms, file
        with contextlib.suppress(OSError, Rejected):
            self.terms = verified(self._site, self._topic, file.read_bytes(), Terms)

    def connected(self) -> None:
        self._link.subscribe([self._topic])

    def heard(self, message: Message) -> None:
        if message.topic != self._topic:
            return
        try:
            terms = verified(self._site, message.topic, message.payload, Terms)
        except Rejected as error:
            log.warning("ignored the site's terms: %s", error)
            return
        if terms.sequence > self.terms.sequence:
            log.info("sending %s to the site's hub", "silhouettes" if terms.agreed else "no silhouettes")
            self.terms = terms
            self._save(message.payload)

    def _save(self, payload: bytes) -> None:
        try:
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_atomically(self._file, payload)
        except OSError as error:
            log.warning("cannot write %s: %s", self._file, error.strerror)
            with contextlib.suppress(OSError):  # or a restart would bring back an agreement that was withdrawn
                self._file.unlink()
