"""Writing files so that a power cut leaves the old content or the new."""

import glob
import os
import tempfile
from pathlib import Path


def write_atomically(path: Path, *pieces: bytes) -> None:
    """Replace `path` with the `pieces` in a row, readable by its owner alone. Raises OSError."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":  # the rename itself is only durable once its folder is synced
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def drafts_of(path: Path) -> list[Path]:
    """What killed writes have left. Each may hold the whole content."""
    return list(path.parent.glob(f".{glob.escape(path.name)}.????????.part"))
