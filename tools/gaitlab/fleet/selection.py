"""Which of the walks that a camera sees, while it learns a person, are that person's."""

from collections import defaultdict

import msgspec

from gaitlab.enrolment.audit import looks_like_another
from gaitnode.cues.cue import Signature
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, described

_LEAD = 2  # walks more than all other walkers together; so, with nobody else about, one walk and a second like it

Walker = list[Enrolment]  # walks that are one person's


class Selection:
    """The first to walk by may be a visitor, so a walk counts only once another bears it out.

    Walks are alike only when seen from the same side, so each side's are sorted into walkers apart from the others'.
    """

    def __init__(self, name: str, camera: str, gallery: Gallery, wanted: int, *, sure: bool = False) -> None:
        """`sure`: the owner sees who walks, so only a walk that is plainly someone else's is left out."""
        self._name, self._gallery, self._wanted, self._sure = name, gallery, wanted, sure
        self._matcher = Matcher(gallery)
        self._models = self._matcher.models
        # A camera that has never seen them may well not know them, which is the reason to learn there.
        self._from_here = [] if sure else [walk for walk in gallery.walks_of(name) if walk.camera == camera]
        self._lead = 1 if self._from_here else _LEAD  # the gallery bears a walk out, until a visitor is seen
        self._sides: dict[str, list[Walker]] = defaultdict(list)  # whoever has the most walks first
        self._signatures: dict[str, tuple[Signature, float]] = {}  # of every walk offered, with its seconds

    @property
    def complete(self) -> bool:
        return len(self._borne_out()) >= self._wanted

    def offer(self, walk: Enrolment) -> str:
        """Says what became of it."""
        walk, seen = described(walk, self._models.cues), walk.walk()
        self._signatures[walk.id] = self._matcher.describe(seen), seen.seconds
        named = self._named(walk, self._matcher)
        if named and named != self._name:
            self._exclude(msgspec.structs.replace(walk, person=named))
            return f"refused: this is {named}'s walk"
        if self._from_here and (not named or looks_like_another(walk, self._from_here, self._models)):
            self._lead = _LEAD
            return f"refused: this does not look like {self._name} as this camera knows them; --sure takes it"
        walkers = self._sort_in(walk)
        if walk in (counted := self._borne_out()) or len(self._held()) == 1:
            return f"accepted: walk {min(max(len(counted), 1), self._wanted)} of {self._wanted}"
        if walk not in walkers[0] and looks_like_another(walk, walkers[0], self._models):
            return "held: this does not look like the person of the earlier walks"
        return "held: it needs another like it, seen from the same side"

    def chosen(self) -> list[Enrolment]:
        """Short of `complete`, only if nobody else who might be them has walked by."""
        if self._differ() and not self.complete:
            return []
        if len(self._signatures) == 1 and (held := self._held()):
            new = self._name not in self._gallery.people
            return held if self.complete or self._sure or new or self._named(held[0], self._matcher) else []
        return self._borne_out()

    def failure(self, seconds: float) -> str:
        """Why nothing is `chosen`."""
        if self._differ():
            return f"different people walked by, and none of them {self._wanted} times; keep others away"
        if self._held():
            return "no walk was borne out by a second like it; walk more often, or add --sure"
        return f"the camera saw no usable walk in {seconds:g} s"

    def _sort_in(self, walk: Enrolment) -> list[Walker]:
        """Returns the walkers of its side. With this walk, a walker may be recognised in others that stood apart."""
        walkers, own = self._sides[walk.side], [walk]
        while same := next((other for other in walkers if self._same(own, other)), None):
            walkers.remove(same)
            own = same + own
        walkers.append(own)
        walkers.sort(key=len, reverse=True)
        return walkers

    def _same(self, one: Walker, other: Walker) -> bool:
        """By the verdict of a node that knew only the longer. `looks_like_another` lets too many strangers by."""
        fewer, more = sorted((one, other), key=len)
        if self._sure:
            return not any(looks_like_another(walk, more, self._models) for walk in fewer)
        matcher = Matcher(Gallery(tuple(more), self._gallery.models), loaded=self._models)
        return all(self._named(walk, matcher) for walk in fewer)

    def _exclude(self, walk: Enrolment) -> None:
        """Someone else is about. This walk shows how they look today, and so which of the others are theirs too."""
        self._gallery = self._gallery.adding([walk])
        self._matcher = Matcher(self._gallery, loaded=self._models)
        for walkers in self._sides.values():
            left = ([held for held in own if self._named(held, self._matcher) != walk.person] for own in walkers)
            walkers[:] = sorted(filter(None, left), key=len, reverse=True)

    def _named(self, walk: Enrolment, matcher: Matcher) -> str | None:
        match = matcher.match(*self._signatures[walk.id], camera=walk.camera)
        return match.candidates[0].identity if match.accepted else None

    def _held(self) -> list[Enrolment]:
        return [walk for walkers in self._sides.values() for own in walkers for walk in own]

    def _differ(self) -> bool:
        return any(
            looks_like_another(other[0], walkers[0], self._models)
            for walkers in self._sides.values()
            for other in walkers[1:]
        )

    def _borne_out(self) -> list[Enrolment]:
        """From each side, the walks of whoever has a clear lead, or any lead and enough walks."""
        walks: list[Enrolment] = []
        for first, *others in filter(None, self._sides.values()):
            lead = len(first) - sum(map(len, others))
            walks += first if lead >= self._lead or (lead > 0 and len(first) >= self._wanted) else []
        return walks
