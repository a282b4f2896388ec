"""One line of the check's report."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warn", "fail"]  # a warning costs names; a failure means that the node will not work


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Level
    seen: str
    advice: str = ""  # shown unless all is well

    def __str__(self) -> str:
        line = f"{self.level:<5} {self.topic:<11} {self.seen}"
        return f"{line}\n{'':<18}{self.advice}" if self.advice and self.level != "ok" else line
