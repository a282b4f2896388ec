"""What every source yields."""

from dataclasses import dataclass

from gaitnode.arrays import Image


@dataclass(frozen=True)
class Frame:
    time: float  # seconds since the source began; rises
    luma: Image  # (rows, columns), upright, with square pixels
