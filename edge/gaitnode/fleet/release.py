"""One push of a gallery: its signed manifest, and its content as encrypted chunks."""

import hashlib
import io
import math
from dataclasses import dataclass
from itertools import islice

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from gaitnode.fleet.messages import Manifest
from gaitnode.fleet.signing import Rejected
from gaitnode.gallery.file import LARGEST_FILE

CHUNK = 64 * 1024


def chunks_in(size: int) -> int:
    return math.ceil(size / CHUNK)


@dataclass(frozen=True)
class Release:
    signed: bytes  # the manifest as it was published
    manifest: Manifest
    key: bytes
    content: bytes  # a gallery file

    def __post_init__(self) -> None:
        if hashlib.sha256(self.content).digest() != self.manifest.sha256:
            raise Rejected("its content is not what was signed")

    def chunk(self, index: int) -> bytes:
        """The same from every holder. The index is a safe nonce, since each key has only one content."""
        return SecretBox(self.key).encrypt(self.content[index * CHUNK : (index + 1) * CHUNK], _nonce(index)).ciphertext


class Download:
    """Collects a release's chunks, in any order."""

    def __init__(self, signed: bytes, manifest: Manifest, key: bytes) -> None:
        if manifest.size > LARGEST_FILE:
            raise Rejected(f"it takes {manifest.size >> 20} MiB, and a gallery may take {LARGEST_FILE >> 20} MiB")
        self.manifest = manifest
        self._signed, self._key = signed, key
        self._content = io.BytesIO(bytes(manifest.size))  # it neither grows nor copies, so a gallery is held once
        self._missing = dict.fromkeys(range(chunks_in(manifest.size)))

    def missing(self, most: int) -> list[int]:
        return list(islice(self._missing, most))

    def take(self, index: int, chunk: bytes) -> bool:
        """False for a chunk that is damaged, misplaced or from another push."""
        try:
            plain = SecretBox(self._key).decrypt(chunk, _nonce(index))
        except (CryptoError, ValueError):
            return False
        self._content.seek(index * CHUNK)
        self._content.write(plain)
        self._missing.pop(index, None)
        return True

    def release(self) -> Release:
        return Release(self._signed, self.manifest, self._key, self._content.getvalue())


def _nonce(index: int) -> bytes:
    return index.to_bytes(SecretBox.NONCE_SIZE)
