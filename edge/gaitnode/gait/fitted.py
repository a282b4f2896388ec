"""Constants fitted on the workstation: their file, and the projection that most of them hold."""

import hashlib
import io
import zlib
from dataclasses import dataclass
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from gaitnode.arrays import Floats
from gaitnode.errors import GaitError
from gaitnode.gait.metrics import unit

DESCRIBING = 2  # raise it when code changes what the same constants make of a walk, so that caches are re-derived


class Constants:
    """The named arrays in the content of `<name>.npz`."""

    def __init__(self, name: str, content: bytes) -> None:
        self.tag = f"{name}:{DESCRIBING}:{hashlib.sha256(content).hexdigest()[:8]}"
        self._damaged = f"{name}.npz is damaged or of another kind; make it again with `gaitlab train`"
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(content)) as saved:
                self._arrays = dict(saved)
        except (OSError, ValueError, EOFError, BadZipFile, zlib.error) as error:
            raise GaitError(self._damaged) from error

    def __getitem__(self, key: str) -> NDArray[Any]:
        if key not in self._arrays:
            raise GaitError(self._damaged)
        array: NDArray[Any] = self._arrays[key]
        return array.astype(np.float32) if array.dtype == np.float16 else array


def pack(arrays: dict[str, NDArray[Any]]) -> bytes:
    """The content of a file that `Constants` reads."""
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    return buffer.getvalue()


@dataclass(frozen=True)
class Projection:
    """A linear map onto the unit sphere, where a stranger is about √2 away whoever the probe is."""

    mean: Floats  # (features,)
    axes: Floats  # (features, size)

    @classmethod
    def read(cls, constants: Constants, prefix: str = "") -> Self:
        return cls(constants[prefix + "mean"], constants[prefix + "axes"])

    def arrays(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        return {prefix + "mean": self.mean.astype(np.float32), prefix + "axes": self.axes.astype(np.float16)}

    def __call__(self, features: Floats) -> Floats:
        """Features (rows, features) to unit vectors (rows, size)."""
        return unit((features - self.mean).astype(np.float32) @ self.axes)
