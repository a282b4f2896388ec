"""Grouping walks by walker, and finding out unasked whose they are. docs/hub.md gives the rules."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np

from gaitlab.hub.evidence import Lineup, Walks, labelled, matches, pooled
from gaitlab.hub.kept import SAMPLE, VISITING, WAITING, KeptWalks, Walker, sample
from gaitlab.hub.looks import FROM_REVIEW, TODAY, UNCONFIRMED, thinned, time_of
from gaitnode.cues.models import Models
from gaitnode.gallery.gallery import Enrolment, Gallery
from gaitnode.gallery.matcher import Matcher, described
from gaitnode.gallery.verdict import SAME_LOOK, Match

# Scores are logs of likelihood ratios.
SAME_WALKER = 3.9  # fifty to one, for two groups that one camera saw on one day: a mixed group enrols the wrong person
SAME_VISITOR = 2.3  # ten to one, since this mistake enrols nobody
ANOTHER_OCCASION = 2.3  # ten times more otherwise, since there are many more walkers that it could be
LEAST_TO_LEARN = 4.0  # in a gallery so small that a name takes less
SEVERAL_WALKS = 1.0  # what it is worth that two or more agree, about someone whom the camera has yet to see today
FEWEST_PEERS = 3  # other walkers at the camera; among fewer, standing out is worth nothing
LINED_UP = 24  # the latest waiting walkers of a camera; as many again from the others
WALKS_A_DAY = 3  # that the hub adds for one person, camera and side
LOOKED_AT_AGAIN = 500  # of the latest settled walkers, after an answer
MOST_VISITORS = 30  # in a gallery


class Knowledge:
    """One version of a group's gallery. The models are loaded only when a walk is to be judged."""

    def __init__(self, gallery: Gallery, earlier: "Knowledge | None" = None) -> None:
        self.gallery = gallery
        same = earlier is not None and earlier.gallery.models == gallery.models
        self.models: Models = earlier.models if earlier and same else Models(gallery.models)

    @cached_property
    def vouched(self) -> Matcher:
        """Without the hub's own guesses, and without answers that may have been slips."""
        trusted = self.gallery.keeping(lambda walk: walk.vouched_by != "hub" and walk.source != UNCONFIRMED)
        return Matcher(trusted, loaded=self.models)

    def is_surprising(self, person: str, walks: Walks) -> bool:
        """Whether the hub knows this person, and would not have guessed that these walks are theirs."""
        if not walks or person not in self.vouched.people:
            return False
        match = pooled(matches(self.vouched, walks))
        return _leader(match) != person or match.confidence <= 0.5

    def slips(self, person: str, denied: Walks) -> list[Enrolment]:
        """The person's answered walks that are to blame for their name on these walks, which are not theirs."""
        answered = [w for w in self.gallery.walks_of(person) if w.source in (FROM_REVIEW, UNCONFIRMED)]
        if not (answered and denied):
            return []
        scores = Lineup({walk.id: [walk] for walk in answered}, self.models).scores(denied)
        blamed = [walk for walk in answered if scores[walk.id] >= SAME_VISITOR]
        cameras = {walk.camera for walk in denied}
        unconfirmed = [walk for walk in answered if walk.source == UNCONFIRMED and walk.camera in cameras]
        return unconfirmed + (blamed if len(blamed) <= len(answered) / 2 else [])  # or else it is a look-alike


class Learner:
    """Works on one group of cameras, within one transaction. Afterwards `gallery` is what that group should have."""

    def __init__(self, kept: KeptWalks, group: str, known: Knowledge) -> None:
        self.gallery = known.gallery
        self._kept, self._group, self._known, self._models = kept, group, known, known.models
        self._loaded: dict[str, Enrolment] = {}

    def consider(self, number: int) -> None:
        """Settles whose a waiting walker's walks are, or else joins them with another's and tries again."""
        self.gallery = _described(self.gallery, self._models)
        walker = self._kept.where("walker = ?", number)
        while walker and walker[0].state in WAITING and not self._settle(walker):
            walker = self._join(self._kept.where("walker = ?", walker[0].walker))

    def consider_again(self, cameras: Iterable[str] | None = None) -> None:
        """The latest waiting walkers of these cameras or of all, since those who came later show more of the camera."""
        walkers = self._kept.walkers(WAITING, self._group)
        for walker in [w for w in walkers if cameras is None or w[-1].camera in cameras][: 2 * LINED_UP]:
            self.consider(walker[0].walker)

    def withdraw_doubtful(self, unsupported: Collection[str] = ()) -> None:
        """After the owner's word has changed: whatever the hub took for someone's, and can no longer stand by.

        The `unsupported` have lost an answer, so all that may have rested on it must earn its place again.
        """
        for place, walker in enumerate(self._kept.walkers(["settled"], self._group)):
            if (strict := walker[0].person in unsupported) or place < LOOKED_AT_AGAIN:
                match = pooled(matches(self._known.vouched, self.walks(sample(walker))))
                if _clear_leader(match) != walker[0].person or (strict and not match.accepted):
                    self._unlearn(self.walks(self._kept.change(walker, state="open", person=None)))
        guessed = [walk for walk in self.gallery.walks if walk.vouched_by == "hub"]
        leaders = map(_leader, matches(self._known.vouched, guessed))
        self._unlearn([walk for walk, leader in zip(guessed, leaders, strict=True) if leader != walk.person])

    def walks(self, rows: Walker) -> list[Enrolment]:
        for row in rows:
            if row.id not in self._loaded and (stored := self._kept.walk(row.id)):
                self._loaded[row.id] = walk = described(stored, self._models.cues)
                if walk != stored:  # the models have changed
                    self._kept.store_walk(row, walk)
        return [self._loaded[row.id] for row in rows]

    def visitors(self) -> tuple[Enrolment, ...]:
        """For the gallery: of each, the walks that were dismissed, and the latest."""
        chosen = []
        for walker in self._kept.walkers(VISITING, self._group)[:MOST_VISITORS]:
            dismissed = [row for row in walker if row.state == "dismissed"]
            rows = [*sample(dismissed), *[row for row in walker if row.state == "returned"][-2:]]
            chosen += [labelled(walk, _label(walker)) for row in rows if (walk := self._kept.walk(row.id))]
        return tuple(chosen)

    def _settle(self, walker: Walker) -> bool:
        """Only walks that a clip or the owner vouched for count as evidence, so no guess builds on another."""
        rows = sample(walker)
        match = pooled(each := matches(self._known.vouched, walks := self.walks(rows)))
        person, said = _clear_leader(match), {row.said for row in walker}
        if person and (said <= {person, None} or match.accepted) and walker[0].state != "apart":
            borne_out = None not in said and match.accepted  # the camera's name stands, or is put right
            wanted = self._wanted(person, [w for w, own in zip(walks, each, strict=True) if _leader(own) == person])
            sure = (bool(wanted) or not borne_out) and self._is_sure(walker, person, match)
            if sure or borne_out:
                self._kept.change(walker, state="settled", person=person, guess=None, probability=None)
                self._learn(person, wanted if sure else [])
                return True
        likely = match.confidence > 0.5
        guess, probability = (match.candidates[0].identity, round(match.confidence, 2)) if likely else (None, None)
        if any((row.guess, row.probability) != (guess, probability) for row in walker):
            self._kept.change(walker, guess=guess, probability=probability)
        return False

    def _is_sure(self, walker: Walker, person: str, match: Match) -> bool:
        """The walker must stand out as the person's among the enrolled, and so must they among the camera's traffic."""
        needed, best = max(match.least_score, LEAST_TO_LEARN), int(match.scores.argmax())
        camera = walker[-1].camera
        traffic = sum(other[-1].camera == camera for other in self._lined_up(walker))
        traffic += len({walk.person for walk in self.gallery.walks if walk.camera == camera} - {person})
        seen_today = _today(self.gallery.walks_of(person), self.walks(walker[-1:])[0])
        if len(walker) > 1 and traffic >= FEWEST_PEERS and not seen_today:
            needed -= SEVERAL_WALKS
        if match.known_look is not None:  # where this camera knows them in this look, they would score higher
            needed += SAME_LOOK * match.known_look[best]
        forward = float(match.scores[best])
        return forward >= needed / 2 and (forward + self._backward(walker, person)) / 2 >= needed

    def _backward(self, walker: Walker, person: str) -> float:
        """The score of the person's two nearest walks for this walker, as if the camera's traffic were enrolled."""
        vouched = [walk for walk in self.gallery.walks_of(person) if walk.vouched_by != "hub"]
        here = [walk for walk in vouched if walk.camera == walker[-1].camera]
        asked = [*[walk for walk in vouched if walk.camera != walker[-1].camera][-8:], *here[-12:]]
        others = [w for w in self._lined_up(walker) if {w[0].guess, w[0].said}.isdisjoint({person}) or _meet(w, walker)]
        lineup = self._lineup([walker, *others], walker[-1].camera, without=person)
        return float(np.mean(sorted(lineup.scores_for(_label(walker), asked))[-2:]))

    def _join(self, walker: Walker) -> Walker:
        """Returns the joined walker, or no walks if nobody is like enough."""
        others = self._lined_up(walker)
        names = {row.said for row in walker} - {None}
        free = [w for w in others if len(names | ({row.said for row in w} - {None})) < 2]
        if walker[0].state == "apart" or not free:
            return []
        camera = walker[-1].camera
        scores = self._lineup(others, camera).scores(self.walks(sample(walker)))
        other = max(free, key=lambda w: scores[_label(w)] - _needed(walker, w, len(scores)))
        if scores[_label(other)] < (needed := _needed(walker, other, len(scores))) / 2:
            return []
        rest = [walker, *(w for w in others if w is not other)]
        back = self._lineup(rest, camera).scores(self.walks(sample(other)))[_label(walker)]
        if (scores[_label(other)] + back) / 2 < needed:
            return []
        if other[0].state in VISITING:
            # A resident who is taken for a visitor would never be asked about.
            residents = pooled(matches(self._known.vouched, self.walks(sample(walker))))
            if _clear_leader(residents) and residents.confidence > 0.5:
                return []
            fields = {"state": "returned", "guess": None, "probability": None, "answer": other[0].answer}
            return self._kept.change(walker, walker=other[0].walker, **fields)
        if len(walker) == 1 and (intruders := self._intruders(other, walker, others)):
            self._kept.change(intruders, walker=self._kept.new_walker())
            self._kept.change(
                [*walker, *(row for row in other if row not in intruders)], walker=other[0].walker, state="open"
            )
            return []
        joined = sorted([*walker, *other], key=lambda row: row.time)
        state = "skipped" if all(row.state == "skipped" for row in joined) else "open"
        return self._kept.change(joined, walker=min(walker[0].walker, other[0].walker), state=state)

    def _intruders(self, group: Walker, newcomer: Walker, others: list[Walker]) -> Walker:
        """Two lone walks of like people can join. A third shows that, by fitting one very well and the other not."""
        if not 1 < len(group) <= SAMPLE:
            return []
        apart = [[msgspec.structs.replace(row, walker=-place)] for place, row in enumerate(group, 1)]
        lineup = self._lineup([*apart, *(w for w in others if w is not group)], newcomer[0].camera)
        scores = lineup.scores(self.walks(newcomer))
        fits = [scores[_label(one)] for one in apart]
        return [row for row, fit in zip(group, fits, strict=True) if fit < min(SAME_WALKER, max(fits) - SAME_WALKER)]

    def _lined_up(self, walker: Walker) -> list[Walker]:
        """The others whom nobody has named."""
        chosen = []
        for states in (("open", "skipped"), VISITING):
            others = [w for w in self._kept.walkers(states, self._group) if w[0].walker != walker[0].walker]
            chosen += [w for w in others if w[-1].camera == walker[-1].camera][:LINED_UP]
            chosen += [w for w in others if w[-1].camera != walker[-1].camera][: LINED_UP // 2]
        return chosen

    def _lineup(self, walkers: Iterable[Walker], camera: str, without: str | None = None) -> Lineup:
        """With the people whom this camera knows."""
        walks: dict[str, list[Enrolment]] = defaultdict(list)
        for walk in self.gallery.walks:
            if walk.camera == camera and walk.person != without:
                walks[f"person {walk.person_id}"].append(walk)
        return Lineup(walks | {_label(walker): self.walks(sample(walker)) for walker in walkers}, self._models)

    def _wanted(self, person: str, walks: Walks) -> list[Enrolment]:
        """Those that the gallery has room for: a few for each day, camera and side."""
        own, wanted = self.gallery.walks_of(person), []
        for walk in walks:
            if _today(own, walk) < WALKS_A_DAY and all(walk.silhouettes != other.silhouettes for other in own):
                own.append(walk)
                wanted.append(walk)
        return wanted

    def _learn(self, person: str, walks: Walks) -> None:
        if walks:
            learnt = (msgspec.structs.replace(walk, person=person, vouched_by="hub") for walk in walks)
            self.gallery = thinned(self.gallery.adding(learnt), person, self._models)

    def _unlearn(self, walks: Walks) -> None:
        gone = {walk.silhouettes for walk in walks}
        if any(walk.silhouettes in gone for walk in self.gallery.walks):
            self.gallery = self.gallery.keeping(lambda walk: walk.vouched_by != "hub" or walk.silhouettes not in gone)


def _described(gallery: Gallery, models: Models) -> Gallery:
    """After a change of models, or else every comparison would run the network on every walk."""
    tags = {cue.tag for cue in models.cues.values()}
    if all(walk.descriptors.keys() == tags for walk in gallery.walks):
        return gallery
    return replace(gallery, walks=tuple(described(walk, models.cues) for walk in gallery.walks))


def _today(walks: Walks, walk: Enrolment) -> int:
    """How many of them the same camera saw on the same day, from the same side."""
    near = (other for other in walks if other.camera == walk.camera and abs(time_of(other) - time_of(walk)) < TODAY)
    return sum(other.side == walk.side for other in near)


def _label(walker: Walker) -> str:
    return str(walker[0].walker)


def _meet(walker: Walker, other: Walker) -> bool:
    """Whether one camera saw both on one day."""
    day = TODAY.total_seconds()
    return any(a.camera == b.camera and abs(a.time - b.time) < day for a in sample(walker) for b in sample(other))


def _needed(walker: Walker, other: Walker, lined_up: int) -> float:
    """With fewer lined up, scores are lower, and there are fewer chances to be wrong."""
    least = SAME_VISITOR if other[0].state in VISITING else min(SAME_VISITOR + math.log(lined_up), SAME_WALKER)
    # Two groups that each hold together, yet have stayed apart so far, are often two people.
    both_stand = min(len(walker), len(other)) > 1 and other[0].state not in VISITING
    return least + ANOTHER_OCCASION * (both_stand or not _meet(walker, other))


def _leader(match: Match) -> str | None:
    """Whoever is likelier than a stranger, each other person, and each dismissed visitor."""
    return match.candidates[0].identity if match.scores.max(initial=0) > match.visitors.max(initial=0) else None


def _clear_leader(match: Match) -> str | None:
    """The leader, if they are as far ahead of their rivals as a name takes."""
    return _leader(match) if match.scores.max(initial=0) >= match.clear_of_rivals else None
