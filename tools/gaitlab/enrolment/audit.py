"""Doubts about a gallery: people who are too alike, and walks that look like someone else's."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from gaitlab.own_models import shared_models
from gaitnode.cues.models import Models
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, cached_signature, described

FOLDS = 5  # clips are held out in groups, so the cost is a few galleries and not one for each clip
FARTHEST = 0.66  # of a stranger's distance; on one camera, 99% of the calibration people's own walks are nearer
COMPARED = 12  # of a person's first walks; against all, a long clip would take the square of its length


def doubts(gallery: Gallery, people: Collection[str]) -> list[str]:
    """Match these people's clips against the rest of the gallery, and say in words what went wrong."""
    notes: dict[frozenset[str], str] = {}
    for walk, rest in _held_out(gallery, people):
        match = rest.match(cached_signature(walk, rest.models.cues), walk.walk().seconds, camera=walk.camera)
        others = [candidate for candidate in match.candidates if candidate.identity != walk.person]
        if not others or others[0].score < match.least_score:
            continue
        other = others[0].identity
        if match.accepted and match.candidates[0].identity == other and walk.person in rest.people:
            note = f"{walk.person}'s clip {walk.source} looks like {other}; check that it is in the right folder"
            notes[frozenset((walk.person, other, walk.source))] = note
        else:
            note = f"{walk.person} and {other} look alike and may go unnamed; more walks of each would help"
            notes.setdefault(frozenset((walk.person, other)), note)
    return list(notes.values())


def looks_like_another(walk: Enrolment, earlier: Sequence[Enrolment], models: Models) -> bool:
    """Whether it is too far from the earlier walks, which are one person's, to be theirs."""
    # From another side, the same person may well look like a stranger.
    first = islice((other for other in earlier if other.side == walk.side), COMPARED)
    matcher = Matcher(Gallery(tuple(first), models.own), loaded=models)
    match = matcher.match(cached_signature(described(walk, models.cues), models.cues), walk.walk().seconds)
    # Not the score: that forgives a walker who looks different, as on another day.
    return bool(match.candidates and match.distances["embedding"][0] > FARTHEST)


def _held_out(gallery: Gallery, people: Collection[str]) -> Iterator[tuple[Enrolment, Matcher]]:
    """Each of these people's walks, with a matcher for a gallery that lacks its clip."""
    clips: dict[str, list[str]] = defaultdict(list)
    for walk in gallery.walks:
        if walk.person in people and walk.source not in clips[walk.person]:
            clips[walk.person].append(walk.source)
    numbers = {person: number for number, person in enumerate(clips)}
    # Staggering by person keeps those with a single clip from all leaving the gallery in the same round.
    folds = [
        (clips[w.person].index(w.source) + numbers[w.person]) % FOLDS if w.person in clips else -1
        for w in gallery.walks
    ]
    models = shared_models(gallery.models)
    for fold in sorted(set(folds) - {-1}):
        others = tuple(w for w, own in zip(gallery.walks, folds, strict=True) if own != fold)
        rest = Matcher(Gallery(others, gallery.models), loaded=models)
        yield from ((w, rest) for w, own in zip(gallery.walks, folds, strict=True) if own == fold)
