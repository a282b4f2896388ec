"""Fitting the weights of the verdict's terms, and its limits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy.optimize import isotonic_regression, minimize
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
    "peers": EITHER,
    "change": EITHER,
    "hidden share": AGAINST,
    "shared oddness": AGAINST,
}
CUE_TERMS = {"closeness": FOR, "lead": FOR, "margin": FOR, "crowding": AGAINST}
STRANGER_ODDS = 10  # the fit is best near these odds: between a likely person and a name (Brümmer, du Preez 2006)
RIDGE = 1e-6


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
    unlimited = Calibration(weights, {1: -np.inf}, -np.inf)
    strangers: dict[int, list[float]] = defaultdict(list)  # by the gallery's size
    familiarities = []
    for trials in played:
        for walker, here, attempts in zip(trials.walkers, trials.here, _matches(unlimited, trials), strict=True):
            if walker in trials.people:
                familiarities.append(attempts[-1].familiarity)
            elif here:
                strangers[len(trials.people)].append(max(match.standing for match in attempts))
    sizes = sorted(strangers)
    limits = [np.quantile(strangers[size], 1 - FALSE_NAME_RATE, method="higher") for size in sizes]
    # Each is noisy, so a larger gallery never gets a laxer limit than a smaller.
    rising = isotonic_regression(np.maximum(limits, 0), weights=[len(strangers[size]) for size in sizes]).x
    stranger_limit = round(float(np.quantile(familiarities, FALSE_ALARM_RATE)), 3)
    return Calibration(weights, dict(zip(sizes, rising.round(3).tolist(), strict=True)), stranger_limit)


def _matches(calibration: Calibration, trials: Trials) -> Iterator[list[Match]]:
    """For each walk, its attempts."""
    scores = trials.comparer.best_of_each(calibration.scores(trials.terms))
    for rows in np.split(scores, np.flatnonzero(trials.final)[:-1] + 1):
        *early, whole = (Match(trials.people, row, np.zeros(len(row)), calibration) for row in rows)
        yield [*(replace(match, final=False) for match in early), whole]
