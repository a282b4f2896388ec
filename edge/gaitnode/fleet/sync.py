"""Brings the node to the gallery that its site last pushed."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future

from gaitnode.fleet.fetcher import Fetcher
from gaitnode.fleet.keeper import REPAIR_DELAY, Keeper
from gaitnode.fleet.messages import Manifest
from gaitnode.fleet.release import Download
from gaitnode.fleet.signing import Rejected
from gaitnode.fleet.store import Store
from gaitnode.gallery import file
from gaitnode.mqtt.link import Link, Message
from gaitnode.node.active import ActiveGallery
from gaitnode.node.background import in_background
from gaitnode.node.heap import trim_heap

log = logging.getLogger(__name__)

MANIFEST_WAIT = 2 * REPAIR_DELAY  # seconds that names are held back after connecting, if the broker has no manifest
_ERASURE_WAIT = 60.0  # and for a download that erases someone


class Sync:
    def __init__(self, link: Link, store: Store, active: ActiveGallery, on_outcome: Callable[[], None]) -> None:
        """`on_outcome` is called when a push has been taken or refused."""
        self.refusal: tuple[int, str] | None = None  # the sequence of the last push, and why it failed
        self._link, self._store, self._active, self._on_outcome = link, store, active, on_outcome
        self._keeper = Keeper(link, store.member.group, store.member.site, max(store.stored(), default=0))
        self._fetcher: Fetcher | None = None
        self._installing: tuple[int, Future[None]] | None = None
        self._doubt_until = 0.0
        self._hold_stored()

    @property
    def in_doubt(self) -> bool:
        """Whether someone in the gallery may have been forgotten, so that no name should be sent just yet."""
        return time.monotonic() < self._doubt_until

    @property
    def problem(self) -> str | None:
        if self._fetcher and self._fetcher.stuck:
            return "the broker lacks part of the pushed gallery; if no other node has it, push again"
        return f"the pushed gallery failed: {self.refusal[1]}" if self.refusal else self._store.problem

    def connected(self) -> None:
        self._keeper.connected()
        if self._fetcher and not self._fetcher.done:
            self._fetcher.connected()
        if self._store.manifest:
            self._doubt_until = max(self._doubt_until, time.monotonic() + MANIFEST_WAIT)

    def heard(self, message: Message) -> None:
        if self._fetcher:
            self._fetcher.heard(message)
        if not (manifest := self._keeper.heard(message)):
            return
        if 0 < self._store.sequence < manifest.erased:
            self._doubt_until = time.monotonic() + _ERASURE_WAIT
        elif message.retained:
            self._doubt_until = 0.0
        if manifest.sequence > self._under_way():
            self._fetch(message.payload, manifest)

    def tick(self) -> None:
        if self._installing and self._installing[1].done():
            (sequence, outcome), self._installing = self._installing, None
            self._conclude(sequence, outcome.exception())
        if self._fetcher:
            self._fetcher.tick()
            if self._fetcher.done and not self._installing:
                download, self._fetcher = self._fetcher.download, None
                installing = in_background(lambda: self._install(download))
                installing.add_done_callback(lambda _: self._link.wake())
                self._installing = download.manifest.sequence, installing
        if not self._installing:
            self._keeper.tick()

    def _under_way(self) -> int:
        if self._fetcher:
            return self._fetcher.download.manifest.sequence
        return self._installing[0] if self._installing else self._store.sequence

    def _fetch(self, signed: bytes, manifest: Manifest) -> None:
        if self._fetcher:
            self._fetcher.cancel()
            self._fetcher = None
        member = self._store.member
        try:
            self._fetcher = Fetcher(self._link, member.group, Download(signed, manifest, member.key_to(manifest)))
        except Rejected as error:
            self._conclude(manifest.sequence, error)

    def _install(self, download: Download) -> None:
        """In use first: a gallery that cannot be used must never be stored, and a bad disk must not keep it out."""
        release = download.release()
        self._active.switch(file.decode(release.content, "it"))
        self._store.save(release)
        trim_heap()

    def _conclude(self, sequence: int, error: BaseException | None) -> None:
        self.refusal = (sequence, str(error)) if error else None
        if not error:
            log.info("now using the gallery %s", self._active.matcher.gallery_id)
            self._hold_stored()
        if sequence == self._keeper.newest:
            self._doubt_until = 0.0
        self._on_outcome()

    def _hold_stored(self) -> None:
        if sequence := self._store.sequence:
            self._keeper.hold(sequence, self._store.signed, lambda: self._store.read(sequence))
