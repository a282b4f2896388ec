"""A walk against the enrolled walks: the terms that the verdict weighs. docs/verdict.md explains each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gaitnode.arrays import Floats, Integers
from gaitnode.cues.conditions import CONDITIONS, Conditions, visible_change
from gaitnode.cues.cue import Cue, Signature, Templates
from gaitnode.gait.metrics import squared_distances_to

Terms = dict[str, Floats]  # by name, a value for each template

# Distances between conditions, where two people under the same ones are about 1 apart.
SAME_CONDITIONS = 1.1  # one person's walks that are nearer make one template
LIKE_CONDITIONS, LIKENESS_FALL = 1.4, 10  # someone this far away is half a peer, and the power by which that falls
CHANGE_RANGE = 0.75, 4.0  # only the same person comes nearer, and the calibration has seen nothing farther

MOST_PEERS = 50  # for a template, to bound the cost
HALF_TRUSTED_PEERS, MOST_TRUSTED_PEERS = 2.0, 10.0  # the calibration has few galleries with more
NEAREST_PEER_FOCUS = 15.0  # of the soft maximum over the peers' closeness
NEAREST = 0.12  # of a stranger's distance; nearer than this is a walk meeting itself, and adds nothing
SECONDS_RANGE = 0.8, 4.0


class EnrolledWalk(NamedTuple):
    person: int
    camera: str | None
    signature: Signature


class Comparer:
    """Each person's walks are grouped into templates, one for each set of conditions.

    So a walk in new clothes or on another camera adds a way to be recognised, and leaves the others as they were.
    """

    def __init__(self, cues: Mapping[str, Cue], axes: Floats, walks: Sequence[EnrolledWalk]) -> None:
        """`axes` are those of the conditions. Every person's number up to the highest must own a walk."""
        groups = _grouped(walks, axes)
        self.owners = owners = np.array([group[0].person for group in groups])  # of each template
        self.cameras = np.array([group[0].camera or "" for group in groups])
        self._firsts = np.unique(owners, return_index=True)[1]
        conditions = [np.mean([w.signature[CONDITIONS][0] for w in own], 0, np.float32) for own in groups]
        self._conditions = Conditions.read(np.array(conditions))
        self._axes = axes
        self._peer_templates, self._likeness = self._find_peers()
        self.peers: Floats = np.minimum(self._likeness.sum(1), MOST_TRUSTED_PEERS)  # how many each template has
        self._measures = {}
        for name, cue in cues.items():
            if own := [(n, w.signature[name]) for n, group in enumerate(groups) for w in group if name in w.signature]:
                templates = Templates.stack([rows for _, rows in own], [number for number, _ in own], len(groups))
                self._measures[name] = cue.fit(templates)

    def compare(self, probe: Signature, seconds: float) -> Terms:
        """A cue's closeness is NaN where it abstains, and is missing if it abstains everywhere.

        Where a template has peers, they show what a stranger's closeness is under its conditions. Where it lacks
        them, closeness must count by itself, less what a shared oddity would explain.
        """
        own, theirs = Conditions.read(probe[CONDITIONS][0]), self._conditions
        change = visible_change(own.shape - theirs.shape, np.maximum(own.hidden, theirs.hidden), self._axes)
        # The product of the two departures from the ordinary, by the law of cosines.
        shared_oddness = (own.oddness**2 + theirs.oddness**2 - change**2) / 2
        alone = 1 - _trust_in(self.peers)
        log_change = np.log(np.clip(change, *CHANGE_RANGE))
        change_alone = alone * np.maximum(log_change - np.log(SAME_CONDITIONS), 0)
        terms: Terms = {
            "constant": np.ones(len(change)),
            "briefness": np.full(len(change), 1 / np.clip(seconds, *SECONDS_RANGE)),
            "change": log_change - change_alone,
            "change alone": change_alone,
            "shared oddness": alone * np.log1p(np.maximum(shared_oddness, 0)),
        }
        for name, measure in self._measures.items():
            if name in probe:
                closeness = -np.log(np.maximum(measure(probe[name]), NEAREST))
                lead, margin = self._against_peers(closeness)
                own_terms = {
                    "closeness": closeness,
                    "closeness alone": alone * closeness,
                    "lead": lead,
                    "margin": margin,
                }
                terms |= {f"{name} {term}": values for term, values in own_terms.items()}
        return terms

    def best_of_each(self, values: Floats) -> Floats:
        """Values for the templates (..., templates) to each person's highest (..., people). NaN counts least."""
        best: Floats = np.fmax.reduceat(values, self._firsts, axis=-1)
        return best

    def peers_of_best(self, scores: Floats) -> Floats:
        """Scores for the templates (..., templates) to the number of peers (...) of the highest."""
        peers: Floats = self.peers[np.nan_to_num(scores, nan=-np.inf).argmax(-1)]
        return peers

    def _against_peers(self, closeness: Floats) -> tuple[Floats, Floats]:
        """How far each template is ahead of its peers' mean, and of the nearest of them. Without peers, 0."""
        ahead = closeness[:, None] - closeness[self._peer_templates]
        known = ~np.isnan(ahead)
        ahead, likeness = np.where(known, ahead, 0), self._likeness * known
        count = likeness.sum(1)
        shares = likeness / np.maximum(count, 1e-9)[:, None]
        margin = -np.log((shares * np.exp(-NEAREST_PEER_FOCUS * ahead)).sum(1) + 1e-30) / NEAREST_PEER_FOCUS
        return _trust_in(count) * (shares * ahead).sum(1), _trust_in(count) * margin

    def _find_peers(self) -> tuple[Integers, Floats]:
        """For each template, a few other people's that are nearest in conditions, and how much each counts, up to 1.

        Being nearer than someone who was filmed another way proves nothing: they could never have been near.
        """
        owners, camera = self.owners, np.unique(["", *self.cameras], return_inverse=True)[1][1:]  # 0 if unknown
        numbers, count = np.arange(len(owners)), min(MOST_PEERS, len(self._firsts))
        places, peers, squares = self._conditions.shape @ self._axes, [], []
        squared_distances = squared_distances_to(places)
        for rows in np.array_split(numbers, 1 + len(owners) // 256):  # to bound the memory
            to_all = squared_distances(places[rows])
            elsewhere = (camera[rows, None] != camera) & (camera[rows, None] > 0) & (camera > 0)
            to_all[elsewhere | (owners[rows, None] == owners)] = np.inf
            to_each = -self.best_of_each(-to_all)
            nearest_of_each = self.best_of_each(np.where(to_all == to_each[:, owners], numbers, 0))
            people = np.argpartition(to_each, count - 1, axis=1)[:, :count]
            peers.append(np.take_along_axis(nearest_of_each, people, 1).astype(np.int64))
            squares.append(np.take_along_axis(to_each, people, 1))
        return np.vstack(peers), 1 / (1 + (np.sqrt(np.vstack(squares)) / LIKE_CONDITIONS) ** LIKENESS_FALL)


def _grouped(walks: Sequence[EnrolledWalk], axes: Floats) -> list[list[EnrolledWalk]]:
    """In order of person. A walk joins the group whose first walk is nearest, so later walks never split a group."""
    by_camera: dict[tuple[int, str | None], list[tuple[Floats, list[EnrolledWalk]]]] = {}
    for walk in sorted(walks, key=lambda walk: walk.person):
        groups = by_camera.setdefault((walk.person, walk.camera), [])
        place = Conditions.read(walk.signature[CONDITIONS][0]).shape @ axes
        distances = [float(np.linalg.norm(place - first)) for first, _ in groups]
        if distances and min(distances) < SAME_CONDITIONS:
            groups[np.argmin(distances)][1].append(walk)
        else:
            groups.append((place, [walk]))
    return [group for groups in by_camera.values() for _, group in groups]


def _trust_in(peers: Floats) -> Floats:
    trust: Floats = 1 - HALF_TRUSTED_PEERS / (np.minimum(peers, MOST_TRUSTED_PEERS) + HALF_TRUSTED_PEERS)
    return trust
