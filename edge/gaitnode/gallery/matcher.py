"""A walk against a gallery."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from gaitnode.arrays import Floats
from gaitnode.cues.conditions import CONDITIONS
from gaitnode.cues.cue import IDENTITY_CUES, Describer, Signature, signature
from gaitnode.cues.models import Models
from gaitnode.cues.stature import STATURE, CameraHeights
from gaitnode.errors import GaitError
from gaitnode.gait.walk import Walk
from gaitnode.gallery.comparison import Comparer, EnrolledWalk, Terms
from gaitnode.gallery.gallery import Enrolment, Gallery, Rows
from gaitnode.gallery.verdict import ALL_CUES, FALSE_NAME_RATE, SAME_LOOK_CHANGE, Match, read_calibration
from gaitnode.network import DEFAULT_RUNTIME, Runtime


class Matcher:
    """Building one re-derives stale descriptors, which can take a while. Matching is quick."""

    def __init__(
        self,
        gallery: Gallery,
        *,
        cue: str | None = None,
        false_name_rate: float = FALSE_NAME_RATE,
        runtime: Runtime = DEFAULT_RUNTIME,
        loaded: Models | None = None,
    ) -> None:
        """`false_name_rate` is the share of strangers' walks that may get a name. `cue` matches by that one alone.

        `loaded` are another matcher's models, which are kept if this gallery has the same.
        """
        self.models = loaded if loaded and loaded.own == gallery.models else Models(gallery.models, runtime)
        if cue and cue not in IDENTITY_CUES:
            raise GaitError(f"there is no cue {cue!r}; choose from {', '.join(IDENTITY_CUES)}")
        if not 0 < false_name_rate <= 0.5:
            raise GaitError(
                f"the false name rate is a share above 0 and up to 0.5, such as 0.01, not {false_name_rate}"
            )
        self.gallery_id, self.people, self._false_name_rate = gallery.id, gallery.people, false_name_rate
        self._calibration = read_calibration(self.models.read("verdict.json"), cue or ALL_CUES, self.models.tags)
        weighed = {name: own for name, own in self.models.identity_cues.items() if self._calibration.weighs(name)}
        self._cues = {name: self.models.cues[name] for name in (*weighed, CONDITIONS, *(() if cue else (STATURE,)))}
        visitors = sorted({walk.person for walk in gallery.visitors})
        self._size = len(self.people) + len(visitors)
        walks = self._numbered(gallery.walks, self.people, 0)
        walks += self._numbered(gallery.visitors, visitors, len(self.people))
        self._comparer = Comparer(weighed, self.models.conditions.axes, walks) if walks else None
        measured: dict[str, list[EnrolledWalk]] = {}
        for walk in sorted(walks, key=lambda walk: walk.person):
            if walk.camera and STATURE in walk.signature:
                measured.setdefault(walk.camera, []).append(walk)
        self._heights = {
            camera: CameraHeights([walk.signature[STATURE] for walk in own], [walk.person for walk in own])
            for camera, own in measured.items()
        }

    def _numbered(self, walks: Iterable[Enrolment], names: Sequence[str], first: int) -> list[EnrolledWalk]:
        numbers = {name: number for number, name in enumerate(names, first)}
        return [EnrolledWalk(numbers[walk.person], walk.camera, cached_signature(walk, self._cues)) for walk in walks]

    def describe(self, walk: Walk) -> Signature:
        return signature(walk, self._cues)

    def match(self, probe: Signature, seconds: float, *, camera: str | None = None, final: bool = True) -> Match:
        """`seconds` is the walk's length, and `camera` the id of the one that saw it. Unless `final`, it goes on."""
        scores, stature = np.full(self._size, -np.inf), np.zeros(self._size)
        distances: dict[str, Floats] = {}
        count, alarm_scores, known_look, peers = len(self.people), None, None, 0.0
        if comparer := self._comparer:
            terms = comparer.compare(probe, seconds)
            of_templates = self._calibration.scores(terms)
            scores = np.fmax(comparer.best_of_each(of_templates), scores)
            peers = comparer.peers_of_best(of_templates).item()
            alarm_scores, known_look = (each[:count] for each in self._for_alarm(comparer, terms, camera))
            closeness = {cue: terms[name] for cue in IDENTITY_CUES if (name := f"{cue} closeness") in terms}
            distances = {cue: np.exp(-comparer.best_of_each(values)[:count]) for cue, values in closeness.items()}
        if camera in self._heights and STATURE in probe:
            stature[self._heights[camera].people] = self._heights[camera].evidence(probe[STATURE])
        return Match(
            self.people,
            scores[:count],
            stature[:count],
            self._calibration,
            self._false_name_rate,
            final,
            distances,
            visitors=(scores + stature)[count:],
            alarm_scores=alarm_scores,
            known_look=known_look,
            peers=peers,
        )

    def _for_alarm(self, comparer: Comparer, terms: Terms, camera: str | None) -> tuple[Floats, Floats]:
        """Each person's score, by this very camera's walks of them if it has any; and whether any looks alike."""
        scores = self._calibration.scores(terms, for_alarm=True)
        here = (comparer.cameras == camera) & bool(camera)
        own = comparer.best_of_each(np.where(here, scores, np.nan))
        known_look = comparer.best_of_each(here & (terms["change"] < np.log(SAME_LOOK_CHANGE)))
        return np.fmax(np.where(np.isnan(own), comparer.best_of_each(scores), own), -np.inf), known_look


def described(enrolment: Enrolment, cues: Mapping[str, Describer]) -> Enrolment:
    """With a current descriptor by each cue, and no other."""
    return msgspec.structs.replace(enrolment, descriptors=_current_rows(enrolment, cues))


def refreshed(gallery: Gallery) -> Gallery:
    """With every walk `described` by the gallery's models."""
    cues = Models(gallery.models).cues
    return replace(gallery, walks=tuple(described(walk, cues) for walk in gallery.walks))


def cached_signature(enrolment: Enrolment, cues: Mapping[str, Describer]) -> Signature:
    """From the walk's cached descriptors, as far as they are current."""
    current = _current_rows(enrolment, cues)
    return {name: rows for name, cue in cues.items() if (rows := current[cue.tag].array()) is not None}


def _current_rows(enrolment: Enrolment, cues: Mapping[str, Describer]) -> dict[str, Rows]:
    """Cached rows of the wrong shape are as stale as those of another model."""
    cached = enrolment.descriptors
    stale = [cue for cue in cues.values() if not (rows := cached.get(cue.tag)) or not _fits(rows, cue)]
    if stale:
        walk = enrolment.walk()
        cached = cached | {cue.tag: Rows.of(cue.describe(walk)) for cue in stale}
    return {cue.tag: cached[cue.tag] for cue in cues.values()}


def _fits(rows: Rows, cue: Describer) -> bool:
    return len(rows.values) == 2 * rows.count * cue.width and (rows.count > 0 or cue.may_abstain)
