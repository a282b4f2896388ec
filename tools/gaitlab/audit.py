"""Doubts about a gallery: people who are too alike, and clips that look like someone else."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, cached_signature
from gaitnode.models import Models

FOLDS = 5  # clips are held out in groups, so the cost is a few galleries and not one for each clip


def doubts(gallery: Gallery, people: Collection[str]) -> list[str]:
    """Match these people's clips against the rest of the gallery, and say in words what went wrong."""
    notes: dict[frozenset[str], str] = {}
    for walk, rest in _held_out(gallery, people):
        match = rest.match(cached_signature(walk, rest.models.cues), walk.walk().seconds)
        others = [candidate for candidate in match.candidates if candidate.identity != walk.person]
        if not others or others[0].score < rest.least_score:
            continue
        other = others[0].identity
        if match.accepted and match.candidates[0].identity == other and walk.person in rest.people:
            note = f"{walk.person}'s clip {walk.source} looks like {other}; check that it is in the right folder"
            notes[frozenset((walk.person, other, walk.source))] = note
        else:
            note = f"{walk.person} and {other} look alike and may go unnamed; more walks of each would help"
            notes.setdefault(frozenset((walk.person, other)), note)
    return list(notes.values())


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
    models = Models(gallery.models)
    for fold in sorted(set(folds) - {-1}):
        others = tuple(w for w, own in zip(gallery.walks, folds, strict=True) if own != fold)
        rest = Matcher(Gallery(others, gallery.models), loaded=models)
        yield from ((w, rest) for w, own in zip(gallery.walks, folds, strict=True) if own == fold)
