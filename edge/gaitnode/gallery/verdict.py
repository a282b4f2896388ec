"""The one rule that turns terms into a name, a guess or an alarm. Nodes, evaluation and calibration all call it.

    score = the sum of weight * term, for the person's best template; plus the evidence of stature

A score is the log of how much likelier the walk is if it is that person's than if it is a stranger's.
docs/verdict.md has the reasons.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec
import numpy as np

from gaitnode.arrays import Floats
from gaitnode.errors import GaitError
from gaitnode.event import Candidate, Likely
from gaitnode.gait.rhythm import rhythm_of
from gaitnode.gait.walk import Walk

ALL_CUES = "all"
FALSE_NAME_RATE = 0.01  # of strangers' walks
FALSE_ALARM_RATE = 0.05  # of enrolled people's
CANDIDATES = 3
EARLY_SECONDS = (1.4, 2.4, 4.0)  # of walking, at which a name may be given before the walk ends
EARLY_MARGIN = 1.0  # the extra score that such a name takes, since each attempt is one more chance to be wrong
RIVAL_MARGIN = 2.3  # a name must be ten times likelier than all the other names together
# Where a camera has a person enrolled under conditions this near, a middling score is ten times rarer for them.
SAME_LOOK_CHANGE, SAME_LOOK = 1.0, 2.3
WRONG_HEIGHT = -1.0  # evidence of stature below this contradicts a name
# Two terms work only on the side of caution. Looking different excuses a poor resemblance, but without peers it may
# just be another build. A shared oddity explains a good resemblance, but is no sign of a stranger.
GIVES_NO_NAME, RAISES_NO_ALARM = "change alone", "shared oddness"


class Calibration(msgspec.Struct, frozen=True):
    weights: dict[str, float]  # by the name of the term
    name_limit: float  # the score that a name takes at `FALSE_NAME_RATE`, in a gallery of one
    limit_growth: float  # what it rises by with the log of the gallery's size
    even_odds: float  # this far below that limit, a candidate is as likely as a stranger
    stranger_limit: float  # below this, the evidence is against everyone

    def scores(self, terms: Mapping[str, Floats], *, for_alarm: bool = False) -> Floats:
        """For each template. NaN where the cue whose closeness is weighed has abstained."""
        left_out = RAISES_NO_ALARM if for_alarm else GIVES_NO_NAME
        values = {name: terms.get(name, np.nan if "closeness" in name else 0.0) for name in self.weights}
        return np.asarray(sum(weight * values[name] for name, weight in self.weights.items() if name != left_out))

    def weighs(self, cue: str) -> bool:
        return any(weight for name, weight in self.weights.items() if name.startswith(cue))


class Calibrations(msgspec.Struct, frozen=True):
    """The content of `verdict.json`."""

    tags: dict[str, str]  # of the cues that it was fitted to
    by_cue: dict[str, Calibration]  # for `ALL_CUES`, and for each alone


def read_calibration(content: bytes, cue: str, tags: Mapping[str, str]) -> Calibration:
    try:
        saved = msgspec.json.decode(content, type=Calibrations)
        calibration = saved.by_cue[cue]
    except (msgspec.DecodeError, KeyError) as error:
        raise GaitError("verdict.json is damaged; make it again with `gaitlab train verdict`") from error
    if saved.tags != tags:  # strangers could get names
        raise GaitError("the verdict is not calibrated for these models; run `gaitlab train verdict` on them")
    return calibration


@dataclass(frozen=True, eq=False)
class Match:
    """One walk against one gallery, and all that follows from it."""

    people: Sequence[str]
    gait_scores: Floats  # (people,); minus infinity for someone whom no cue could measure
    stature: Floats  # (people,) what the walker's height adds; 0 where it abstains
    calibration: Calibration
    false_name_rate: float = FALSE_NAME_RATE
    final: bool = True  # False while the walk goes on
    distances: Mapping[str, Floats] = field(default_factory=dict)  # by cue, from each person
    visitors: Floats = field(default_factory=lambda: np.zeros(0))  # the scores of the gallery's dismissed visitors
    alarm_scores: Floats | None = None  # (people,) those that `stranger` goes by, if not `gait_scores`
    known_look: Floats | None = None  # (people,) 1 where this camera has them enrolled under like conditions
    peers: float = 0.0  # of the best template

    @cached_property
    def scores(self) -> Floats:
        return self.gait_scores + self.stature

    @cached_property
    def candidates(self) -> tuple[Candidate, ...]:
        """Best first; none if the gallery is empty or every cue abstained."""
        best = [number for number in np.argsort(-self.scores)[:CANDIDATES] if np.isfinite(self.scores[number])]
        return tuple(Candidate(self.people[number], round(float(self.scores[number]), 2)) for number in best)

    @property
    def chances(self) -> float:
        """How many people a stranger might resemble. One who was enrolled under other conditions is half a chance."""
        return (max(len(self.people) + len(self.visitors), 1) + 1 + self.peers) / 2

    @property
    def least_score(self) -> float:
        """What a name takes at the least."""
        return self._usual_limit + float(np.log(FALSE_NAME_RATE / self.false_name_rate))

    @property
    def _usual_limit(self) -> float:
        # To resemble a visitor does no harm.
        with_a_name = len(self.people) / (len(self.people) + len(self.visitors)) if self.people else 1
        limit = self.calibration.name_limit + self.calibration.limit_growth * np.log(self.chances)
        return float(limit + np.log(with_a_name))

    @property
    def clear_of_rivals(self) -> float:
        """The score that puts the best candidate far enough ahead of all other people and visitors together."""
        rivals = np.append(np.sort(self.scores)[:-1], self.visitors)
        return float(np.logaddexp.reduce(rivals, initial=-np.inf)) + RIVAL_MARGIN

    @property
    def needed(self) -> float:
        """What the best candidate must score, given the rivals and whether the walk has ended."""
        return max(self.least_score, self.clear_of_rivals) + self._caution

    @property
    def accepted(self) -> bool:
        """Whether the best candidate is named."""
        return bool(np.isfinite(best := self.scores.max(initial=-np.inf)) and best >= self.needed)

    @property
    def standing(self) -> float:
        """The highest `least_score` under which the name would still be given; minus infinity without a name."""
        return float(self.scores.max()) - self._caution if self.accepted else -np.inf

    @property
    def _caution(self) -> float:
        return 0 if self.final else EARLY_MARGIN

    @property
    def confidence(self) -> float:
        """The probability of the best candidate, if half of all walks are strangers' and the rest evenly spread."""
        a_stranger = self._usual_limit - self.calibration.even_odds
        everyone = np.logaddexp.reduce(np.append(self.scores, self.visitors), initial=a_stranger)
        return float(np.exp(self.scores.max(initial=-np.inf) - everyone))

    @property
    def likely(self) -> Likely | None:
        """Someone who is more likely than not, but is not named."""
        probability = round(self.confidence, 2)
        if self.accepted or self.stranger or probability <= 0.5:
            return None
        return Likely(self.candidates[0].identity, min(probability, 0.99))

    @property
    def familiarity(self) -> float:
        """The log of how much likelier the walk is for one of the enrolled than for a stranger.

        Stature is left out, or a camera that was nudged would raise an alarm for the whole family.
        """
        scores = self.gait_scores if self.alarm_scores is None else self.alarm_scores
        if self.known_look is not None:
            scores = scores - SAME_LOOK * self.known_look
        return float(np.logaddexp.reduce(scores, initial=-np.inf) - np.log(max(len(self.people), 1)))

    @property
    def stranger(self) -> bool:
        """Whether the evidence is against everyone enrolled. About someone who could not be measured, there is none."""
        measured = bool(self.people) and bool(np.isfinite(self.gait_scores).all())
        doubtful = self.familiarity < self.calibration.stranger_limit
        return measured and doubtful and bool(self.scores.max() < self.least_score)


class CameraMoves:
    """Notices that a camera has moved, from people who walk as ever but all seem to have another height."""

    def __init__(self) -> None:
        self._height_was_wrong: dict[str, bool] = {}  # when each person's gait alone last gave their name

    def allowed_for(self, match: Match) -> Match:
        """The match, without stature while the camera seems to have moved. One look-alike cannot bring that about."""
        by_gait = replace(match, stature=np.zeros(len(match.people)))
        if match.stature.any() and by_gait.accepted:
            best = int(by_gait.scores.argmax())
            self._height_was_wrong[match.people[best]] = bool(match.stature[best] < WRONG_HEIGHT)
        wrong = sum(self._height_was_wrong.values())
        return by_gait if wrong > max(1, len(self._height_was_wrong) / 2) else match


def early_part(walk: Walk, seconds: float) -> Walk | None:
    """The walk's first so many seconds, if a name may be tried on them."""
    part = walk.first(seconds)
    return part if rhythm_of(part) else None


def early_parts(walk: Walk) -> list[Walk]:
    """Those on which a node would have tried for a name while this walk went on."""
    return [part for seconds in EARLY_SECONDS if seconds <= walk.seconds and (part := early_part(walk, seconds))]
