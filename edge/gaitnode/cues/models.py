"""The networks and constants in use: the shipped ones, or those of a site that travel in its gallery."""

import hashlib
from collections.abc import Mapping
from functools import cached_property, lru_cache

import gaitmodels
from gaitnode.cues.appearance import APPEARANCE, Appearance
from gaitnode.cues.covariance import Covariance
from gaitnode.cues.cue import Cue
from gaitnode.cues.eigengait import EigenGait
from gaitnode.cues.embedding import Embedding
from gaitnode.cues.parts import Parts
from gaitnode.gait.action import Actions
from gaitnode.network import SUFFIXES, Network, Runtime, load_network
from gaitnode.vision.refiner import Refiner


class Models:
    def __init__(self, own: Mapping[str, bytes] | None = None, runtime: Runtime = "litert") -> None:
        self.own = own or {}
        self._runtime = runtime

    def read(self, name: str) -> bytes:
        return self.own[name] if name in self.own else gaitmodels.read(name)

    def fingerprint(self, network: str) -> str:
        """The same on either runtime, so that they share cached descriptors."""
        return f"{network}:{hashlib.sha256(self.read(network + '.onnx')).hexdigest()[:8]}"

    def network(self, name: str) -> Network:
        lacks_tflite = f"{name}.onnx" in self.own and f"{name}.tflite" not in self.own
        runtime: Runtime = "onnx" if lacks_tflite else self._runtime
        return _shared_network(self.read(name + SUFFIXES[runtime]), runtime)

    def load_all(self) -> None:
        """Each is otherwise loaded on first use, which is too late to learn that it is damaged."""
        _ = self.cues, self.actions, self.refiner

    @cached_property
    def cues(self) -> dict[str, Cue]:
        return {
            "eigengait": EigenGait(self.read("eigengait.npz")),
            "parts": Parts(self.read("parts.npz")),
            "covariance": Covariance(self.read("covariance.npz")),
            "embedding": Embedding(self.network("embedding"), self.fingerprint("embedding"), self.read("strips.npz")),
            APPEARANCE: Appearance(),
        }

    @cached_property
    def actions(self) -> Actions:
        return Actions(self.read("actions.npz"))

    @cached_property
    def refiner(self) -> Refiner:
        return Refiner(self.network("refiner"))


# Each new gallery brings a new `Models`, but seldom a new network.
_shared_network = lru_cache(maxsize=4)(load_network)
