"""Brings the node to the gallery that its site last pushed."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future

from gaitnode.fleet.messages import Manifest
from gaitnode.fleet.release import Download
from gaitnode.fleet.signing import Rejected
from gaitnode.fleet.store import Store
from gaitnode.fleet.transfer import REPAIR_DELAY, Downloader, Uploader
from gaitnode.gallery import file
from gaitnode.gallery.active import ActiveGallery
from gaitnode.mqtt.handler import Handler
from gaitnode.mqtt.link import Link, Message
from gaitnode.system import in_background, trim_heap

log = logging.getLogger(__name__)

MANIFEST_WAIT = 2 * REPAIR_DELAY  # seconds that names are held back after connecting, if the broker has no manifest
_ERASURE_WAIT = 60.0  # and for a download that erases someone


class GallerySync(Handler):
    """Dispatch to all of `handlers`, which include this one."""

    def __init__(self, link: Link, store: Store, active: ActiveGallery, purge: Callable[[], None]) -> None:
        """`purge` erases whoever is not in the active gallery from all else that the node holds."""
        self.taken = store.manifest  # follows the store's only after the purge, so that it can be confirmed
        self.erased = store.manifest.erased if store.manifest else 0  # as of the gallery in use
        self.refusal: tuple[int, str] | None = None  # the sequence of the last push, and why it failed
        self._link, self._store, self._active, self._purge = link, store, active, purge
        self._downloader = Downloader(link, store.member.group)
        self._uploader = Uploader(link, store.member.group, store.member.site, max(store.stored(), default=0))
        self._uploader.on_manifest = self._on_manifest
        self.handlers: list[Handler] = [self._downloader, self, self._uploader]
        self._installing: tuple[int, Future[None]] | None = None
        self._doubt_until = 0.0
        self._hold_stored()

    @property
    def in_doubt(self) -> bool:
        """Whether someone in the gallery may have been forgotten, so that no name should be sent just yet."""
        return time.monotonic() < self._doubt_until

    def connected(self) -> None:
        if self._store.manifest:
            self._doubt_until = max(self._doubt_until, time.monotonic() + MANIFEST_WAIT)

    def tick(self) -> None:
        if self._installing and self._installing[1].done():
            (sequence, outcome), self._installing = self._installing, None
            self._conclude(sequence, outcome.exception())
        if not self._installing and (download := self._downloader.finished()):
            installing = in_background(lambda: self._install(download))
            installing.add_done_callback(lambda _: self._link.wake())
            self._installing = download.manifest.sequence, installing

    def problem(self) -> str | None:
        return f"the pushed gallery failed: {self.refusal[1]}" if self.refusal else self._store.problem

    def _on_manifest(self, message: Message, manifest: Manifest) -> None:
        if 0 < self._store.sequence < manifest.erased:
            self._doubt_until = time.monotonic() + _ERASURE_WAIT
        elif message.retained:
            self._doubt_until = 0.0
        if manifest.sequence > self._under_way():
            self._downloader.fetch(None)  # so that two galleries are never held at once
            try:
                self._downloader.fetch(Download(message.payload, manifest, self._store.member.key_to(manifest)))
            except Rejected as error:
                self._conclude(manifest.sequence, error)

    def _under_way(self) -> int:
        if download := self._downloader.download:
            return download.manifest.sequence
        return self._installing[0] if self._installing else self._store.sequence

    def _install(self, download: Download) -> None:
        """In use first: a gallery that cannot be used must never be stored, and a bad disk must not keep it out."""
        release = download.release()
        self._active.switch(file.decode(release.content, "it"))
        self.erased = release.manifest.erased
        self._store.save(release)
        trim_heap()

    def _conclude(self, sequence: int, error: BaseException | None) -> None:
        self.refusal = (sequence, str(error)) if error else None
        if not error:
            log.info("now using the gallery %s", self._active.matcher.gallery_id)
            self._hold_stored()
        if sequence == self._uploader.newest:
            self._doubt_until = 0.0
        self._purge()
        self.taken = self._store.manifest

    def _hold_stored(self) -> None:
        if sequence := self._store.sequence:
            self._uploader.hold(sequence, self._store.signed, lambda: self._store.read(sequence))
