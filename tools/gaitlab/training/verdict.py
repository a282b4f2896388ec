"""Fitting the weights of the verdict's terms, and its limits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit

from gaitlab.training.trials import Trials
from gaitnode.arrays import Floats
from gaitnode.errors import GaitError
from gaitnode.gallery.verdict import ALL_CUES, FALSE_ALARM_RATE, FALSE_NAME_RATE, Calibration, Calibrations, Match

Range = tuple[float | None, float | None]

FOR: Range = (0, None)  # a resemblance must never count against someone, nor an oddity for them
AGAINST: Range = (None, 0)
EITHER: Range = (None, None)
COMMON_TERMS = {
    "constant": EITHER,
    "briefness": EITHER,
    "change": EITHER,
    "change alone": FOR,
    "shared oddness": AGAINST,
}
CUE_TERMS = {"closeness alone": FOR, "lead": FOR, "margin": FOR}
STRANGER_ODDS = 10  # the fit is best near these odds: between a likely person and a name (Brümmer, du Preez 2006)
RIDGE = 1e-6
# A promised rate is a ceiling, and a dozen walkers are a small sample, so the trials are held to these shares of it.
NAME_CAUTION, ALARM_CAUTION = 1 / 3, 0.8


def fit_verdict(played: Sequence[Trials], cues: Sequence[str], tags: Mapping[str, str]) -> bytes:
    """The content of `verdict.json`.

    With all cues, only the best one's closeness counts by itself. The others' depends too much on the camera,
    so they count only by their lead over the peers.
    """
    if not played:
        raise GaitError("calibrating needs walks of at least two people who were not trained on")
    terms = {cue: COMMON_TERMS | {f"{cue} {term}": bounds for term, bounds in CUE_TERMS.items()} for cue in cues}
    fits = {cue: _fit_weights(played, terms[cue]) for cue in cues}
    best = min(cues, key=lambda cue: fits[cue][1])
    fits[ALL_CUES] = _fit_weights(played, {f"{cue} lead": FOR for cue in cues} | terms[best])
    by_cue = {cue: _with_limits(weights, played) for cue, (weights, _) in fits.items()}
    return msgspec.json.format(msgspec.json.encode(Calibrations(dict(tags), by_cue))) + b"\n"


def _fit_weights(played: Sequence[Trials], ranges: Mapping[str, Range]) -> tuple[dict[str, float], float]:
    """Logistic regression on every pair of a whole walk and a template. Gives the weights and the loss."""
    rows = np.vstack([np.column_stack([t.terms[name][t.final].ravel() for name in ranges]) for t in played])
    pairs = (np.equal.outer(t.walkers, np.take(t.people, t.comparer.owners)).ravel() for t in played)
    own = np.concatenate(list(pairs))
    shares = np.where(own, 1 / own.sum(), STRANGER_ODDS / (~own).sum()) / (1 + STRANGER_ODDS)
    signs, rows = np.where(own, 1, -1), rows.astype(np.float64)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        wrongness = -signs * (rows @ weights - np.log(STRANGER_ODDS))
        loss = shares @ np.logaddexp(0, wrongness) + RIDGE * weights @ weights
        return float(loss), (-signs * shares * expit(wrongness)) @ rows + 2 * RIDGE * weights

    fit = minimize(loss_and_gradient, np.zeros(len(ranges)), jac=True, bounds=list(ranges.values()), tol=1e-8)
    return dict(zip(ranges, fit.x.round(3).tolist(), strict=True)), float(fit.fun)


def _with_limits(weights: dict[str, float], played: Sequence[Trials]) -> Calibration:
    """Names are limited on the enrolment's own camera, where strangers come nearest. Others would dilute the rate."""
    unlimited = Calibration(weights, name_limit=-np.inf, limit_growth=0, even_odds=0, stranger_limit=0)
    strangers, wholes = [], []
    for trials in played:
        for walker, here, attempts in zip(trials.walkers, trials.here, _matches(unlimited, trials), strict=True):
            wholes.append((walker, attempts[-1]))
            if here and walker not in trials.people:
                strangers.append(max(attempts, key=lambda match: match.standing))
    name_limit, growth = _name_limit(strangers)
    familiarities = [match.familiarity for walker, match in wholes if walker in match.people]
    stranger_limit = round(float(np.quantile(familiarities, ALARM_CAUTION * FALSE_ALARM_RATE)), 3)
    limited = Calibration(weights, name_limit, growth, 0, stranger_limit)
    return msgspec.structs.replace(limited, even_odds=_even_odds(limited, wholes))


def _name_limit(strangers: Sequence[Match]) -> tuple[float, float]:
    """The line over the log of the chances that just the allowed share of strangers exceed: quantile regression.

    It must rise at least as fast as the chances multiply, since it is carried on to galleries of any size.
    """
    standings = np.maximum([match.standing for match in strangers], -10)
    sizes = np.log([match.chances for match in strangers])

    def loss(line: Floats) -> float:
        excess = standings - line[0] - line[1] * sizes
        return float(np.mean(excess * ((excess > 0) - NAME_CAUTION * FALSE_NAME_RATE)))

    limit, growth = minimize(loss, (3, 1.5), method="Nelder-Mead", bounds=[EITHER, (1, None)]).x.round(3).tolist()
    return limit, growth


def _even_odds(calibration: Calibration, wholes: Sequence[tuple[str, Match]]) -> float:
    """The value that makes `confidence` a true probability, with strangers' walks weighing as much as the rest."""
    enrolled = np.array([walker in match.people for walker, match in wholes])
    shares = np.where(enrolled, 1 / enrolled.sum(), 1 / (~enrolled).sum())
    right = np.array([match.people[int(match.scores.argmax())] == walker for walker, match in wholes])
    best, everyone, limits = np.transpose(
        [
            (match.scores.max(), np.logaddexp.reduce(match.scores), replace(match, calibration=calibration).least_score)
            for _, match in wholes
        ]
    )

    def loss(even_odds: float) -> float:
        confidence = np.exp(best - np.logaddexp(everyone, limits - even_odds))
        return float(-shares @ np.log(np.where(right, confidence, 1 - confidence) + 1e-9))

    return round(float(minimize_scalar(loss, bounds=(0, 10)).x), 3)


def _matches(calibration: Calibration, trials: Trials) -> Iterator[list[Match]]:
    """For each walk, its attempts."""
    comparer, scores = trials.comparer, calibration.scores(trials.terms)
    for_alarm = comparer.best_of_each(calibration.scores(trials.terms, for_alarm=True))
    rows = zip(comparer.best_of_each(scores), for_alarm, comparer.peers_of_best(scores), trials.final, strict=True)
    attempts = []
    for own, alarm, peers, final in rows:
        match = Match(trials.people, own, np.zeros(len(own)), calibration, final=bool(final), peers=float(peers))
        attempts.append(replace(match, alarm_scores=alarm))
        if final:
            yield attempts
            attempts = []
