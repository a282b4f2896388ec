"""Fitting the fusion of the cues, and calibrating the verdict on it."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from gaitlab.evaluation.replay import scores_by
from gaitlab.training.trials import Trial
from gaitnode.arrays import Floats
from gaitnode.cues.appearance import APPEARANCE
from gaitnode.gallery.fusion import ALL_CUES, EARLY_MARGIN, FALSE_NAME_RATE, CueWeights, Fusion, context, evidence

RIDGE = 1e-5
RESAMPLINGS, ASSURANCE = 400, 0.95
STRANGER_ODDS = 1 / FALSE_NAME_RATE  # so that the fit is best where names are decided (Brümmer, du Preez 2006)
RELATIVE_ONLY = np.array([field == "relative" for field in CueWeights.__struct_fields__[1:]])


def fit_fusions(trials: Sequence[Trial], cues: Sequence[str]) -> bytes:
    """The content of `fusion.json`."""
    alone = {cue: _fit(trials, [cue], cue) for cue in cues}
    best = min(cues, key=lambda cue: alone[cue][1])
    fusions = {ALL_CUES: _fit(trials, cues, best)[0]} | {cue: fusion for cue, (fusion, _) in alone.items()}
    return msgspec.json.format(msgspec.json.encode(fusions)) + b"\n"


def _fit(trials: Sequence[Trial], cues: Sequence[str], anchor: str) -> tuple[Fusion, float]:
    """The fusion and its loss.

    Only the `anchor` cue's distance counts by itself. The others' depend too much on the camera,
    so they count only against the other people in the same gallery.
    """
    strangers = [trial.looks[-1].distances for trial in trials if trial.own is None]
    usual = {cue: float(np.nanmedian(np.concatenate([d[cue] for d in strangers if cue in d]))) for cue in cues}
    terms, genuine, sizes = [], [], []
    for number, trial in enumerate(trials):
        seconds, distances = trial.looks[number % len(trial.looks)]
        if anchor in distances:
            absent = np.full(trial.people, np.nan)
            columns = [
                evidence(distances.get(cue, absent) / usual[cue], distances[APPEARANCE], seconds) for cue in cues
            ]
            terms.append(np.hstack([np.tile(context(trial.people, seconds), (trial.people, 1)), *columns]))
            genuine.append(np.arange(trial.people) == trial.own)
            sizes.append(np.full(trial.people, trial.people))
    free = np.concatenate([[True] * 3, *(RELATIVE_ONLY | (cue == anchor) for cue in cues)])
    lesser = np.concatenate([[False] * 3, *(RELATIVE_ONLY & (cue != anchor) for cue in cues)])
    weights = np.zeros(len(free))
    rows, is_own = np.vstack(terms), np.concatenate(genuine)
    # The classes have the same odds at each gallery size, so one shift makes the logit a log likelihood ratio at all.
    groups = 2 * np.concatenate(sizes) + is_own
    shares = np.where(is_own, 1, STRANGER_ODDS) / np.bincount(groups)[groups]
    while True:
        weights[free], loss = _logistic(rows[:, free], is_own, shares / shares.sum())
        harmful = free & lesser & (weights < 0)  # a resemblance must never count against someone
        if not harmful.any():
            break
        free, weights = free & ~harmful, np.zeros(len(free))
    weights[0] += np.log(STRANGER_ODDS)
    constant, by_peers, by_briefness, *rest = weights.round(4).tolist()
    by_cue = {
        cue: CueWeights(round(usual[cue], 4), *own)
        for cue, own in zip(cues, np.reshape(rest, (len(cues), -1)).tolist(), strict=True)
    }
    fusion = Fusion(by_cue, (constant, by_peers, by_briefness), leaks={})
    return msgspec.structs.replace(fusion, leaks=_leaks(fusion, trials)), loss


def _logistic(terms: Floats, genuine: NDArray[np.bool_], shares: Floats) -> tuple[Floats, float]:
    """The weights, by Newton's method, and the loss."""
    weights = np.zeros(terms.shape[1])
    for _ in range(25):
        chances = 0.5 + 0.5 * np.tanh(terms @ weights / 2)
        curvature = (terms.T * (shares * chances * (1 - chances))) @ terms + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, terms.T @ (shares * (chances - genuine)) + RIDGE * weights)
    return weights, float(shares @ np.logaddexp(0, np.where(genuine, -1, 1) * (terms @ weights)))


def _leaks(fusion: Fusion, trials: Sequence[Trial]) -> dict[int, float]:
    """What holds the default rate where strangers look most like the enrolled. Easier trials would dilute it."""
    highest: dict[int, dict[str, list[float]]] = {}  # by gallery size and walker
    for trial in trials:
        if trial.own is None and trial.hardest:
            highest.setdefault(trial.people, {}).setdefault(trial.walker, []).append(_highest_score(fusion, trial))
    sizes = sorted(highest)
    limits = np.array([_safe_limit([*highest[size].values()]) for size in sizes])
    # Each value is noisy, so a larger gallery never gets a laxer one than a smaller.
    leaks = np.maximum.accumulate(FALSE_NAME_RATE * np.exp(limits) / sizes)
    return dict(zip(sizes, leaks.round(4).tolist(), strict=True))


def _safe_limit(by_walker: Sequence[Sequence[float]]) -> float:
    """The rate is a ceiling, which its quantile would break half the time. The mean beyond it is safer.

    A dozen walkers are a small sample, so this is that mean's upper bound when they are drawn again and again.
    """
    means = []
    for drawn in np.random.default_rng(0).integers(len(by_walker), size=(RESAMPLINGS, len(by_walker))):
        scores = np.sort(np.concatenate([by_walker[walker] for walker in drawn]))
        means.append(scores[-math.ceil(FALSE_NAME_RATE * len(scores)) :].mean())
    return float(np.quantile(means, ASSURANCE))


def _highest_score(fusion: Fusion, trial: Trial) -> float:
    """Over all looks, since any one of them may give the name."""
    *early, final = (scores.max() for scores in scores_by(fusion, trial.looks))
    return float(max([final, *(score - EARLY_MARGIN for score in early)]))
