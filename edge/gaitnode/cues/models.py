"""The networks and constants in use: the shipped ones, or those of a site that travel in its gallery."""

import hashlib
import logging
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache

import gaitmodels
from gaitnode.cues.conditions import CONDITIONS, ConditionsCue
from gaitnode.cues.covariance import Covariance
from gaitnode.cues.cue import Cue, Describer
from gaitnode.cues.eigengait import EigenGait
from gaitnode.cues.embedding import Embedding
from gaitnode.cues.parts import Parts
from gaitnode.cues.stature import STATURE, StatureCue
from gaitnode.gait.action import Actions
from gaitnode.gait.hidden import HiddenParts
from gaitnode.network import DEFAULT_RUNTIME, SUFFIXES, Network, Runtime, load_network
from gaitnode.vision.refiner import Refiner

# The files that a calibration of the verdict holds for.
CUE_FILES = (
    "eigengait.npz",
    "parts.npz",
    "covariance.npz",
    "conditions.npz",
    "hidden.npz",
    "embedding.onnx",
    "embedding.tflite",
    "strips.npz",
)

log = logging.getLogger(__name__)


class Models:
    def __init__(self, own: Mapping[str, bytes] | None = None, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self.own = own or {}
        self._runtime = runtime
        self._in_use = self.own
        if "fusion.json" in self.own:  # release 0.1's calibration, under which an odd camera lends names
            self._in_use = {name: content for name, content in self.own.items() if name not in CUE_FILES}
            _warn_of_old_cues()

    def read(self, name: str) -> bytes:
        return self._in_use[name] if name in self._in_use else gaitmodels.read(name)

    def fingerprint(self, network: str) -> str:
        """The same on either runtime, so that they share cached descriptors."""
        return f"{network}:{hashlib.sha256(self.read(network + '.onnx')).hexdigest()[:8]}"

    def network(self, name: str) -> Network:
        lacks_tflite = f"{name}.onnx" in self._in_use and f"{name}.tflite" not in self._in_use
        runtime: Runtime = "onnx" if lacks_tflite else self._runtime
        return _shared_network(self.read(name + SUFFIXES[runtime]), runtime)

    def load_all(self) -> None:
        """Each is otherwise loaded on first use, which is too late to learn that it is damaged."""
        _ = self.cues, self.actions, self.refiner

    @cached_property
    def identity_cues(self) -> dict[str, Cue]:
        network, strips = self.network("embedding"), self.read("strips.npz")
        return {
            "eigengait": EigenGait(self.read("eigengait.npz")),
            "parts": Parts(self.read("parts.npz")),
            "covariance": Covariance(self.read("covariance.npz")),
            "embedding": Embedding(network, self.fingerprint("embedding"), strips, self.hidden_parts),
        }

    @cached_property
    def cues(self) -> dict[str, Describer]:
        """All that describe a walk."""
        return {**self.identity_cues, CONDITIONS: self.conditions, STATURE: StatureCue(self.hidden_parts)}

    @property
    def tags(self) -> dict[str, str]:
        """Of the cues that the verdict is calibrated on."""
        return {name: cue.tag for name, cue in self.cues.items() if name != STATURE}

    @cached_property
    def conditions(self) -> ConditionsCue:
        return ConditionsCue(self.read("conditions.npz"), self.hidden_parts)

    @cached_property
    def hidden_parts(self) -> HiddenParts:
        return HiddenParts(self.read("hidden.npz"))

    @cached_property
    def actions(self) -> Actions:
        return Actions(self.read("actions.npz"))

    @cached_property
    def refiner(self) -> Refiner:
        return Refiner(self.network("refiner"))


@cache
def _warn_of_old_cues() -> None:
    log.warning("the gallery's own cues are from release 0.1, so the shipped ones are used; train them again")


# Each new gallery brings a new `Models`, but seldom a new network.
_shared_network = lru_cache(maxsize=4)(load_network)
