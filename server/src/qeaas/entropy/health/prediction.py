"""Judges predictors against the claim: the tests that SP 800-90B 4.4 leaves to the developer.

If each byte holds H bits whatever came before, no rule guesses it with a chance above 2^-H. So
a rule's hits are bounded by a binomial count, however biased or dependent the source may be.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from qeaas.entropy.health.findings import Bytes, Effort, Findings, Flags, Tally, count_in_rows
from qeaas.entropy.health.predictors import Predictor
from qeaas.entropy.health.sample import Sample
from qeaas.entropy.health.searches import NEIGHBOUR, REPEATED_BYTE, SEARCHES

ALPHA_BITS = 40
"""One rule of one test fails a source that meets its claim in at most one block of 2^40."""

SPELL = 512
_SPELLS_IN_A_PAGE = 8
LONG_RUN = 1 << 20


def surprise(tally: Tally, claim: float) -> float:
    """A source that meets `claim` gives so many hits once in 2^result tries, or less (Chernoff)."""
    p, rate = 2.0**-claim, tally.rate
    if rate <= p:
        return 0.0
    misses = (1 - rate) * math.log2((1 - rate) / (1 - p)) if rate < 1 else 0.0
    return tally.trials * (rate * math.log2(rate / p) + misses)


class _Trial(NamedTuple):
    test: str
    predictor: Predictor
    tally: Tally


class PredictionTests:
    """Fails a source whose bytes can be guessed more often than the claim allows.

    One block can show only a clear excess. So the best predictor, the suspect, is also followed
    through the next `LONG_RUN` bytes, where any excess fails, as it does at start-up.
    """

    def __init__(self, claim: float) -> None:
        self._claim = claim
        self._turns: Counter[Effort] = Counter()
        self.restart()

    def restart(self) -> None:
        """Forget the rules found so far. The searches go on with their next turn."""
        self._leaders: dict[str, Predictor] = {}
        self._suspect: _Trial | None = None
        self._next_suspect: _Trial | None = None

    def check(self, block: Bytes, findings: Findings, effort: Effort, *, starting: bool) -> None:
        thorough = effort is Effort.THOROUGH
        candidates: dict[str, Iterable[Predictor]] = {NEIGHBOUR: [REPEATED_BYTE]}
        if effort is not Effort.NO_SEARCH:
            sample = Sample(block, self._turns[effort], thorough=thorough)
            self._turns[effort] += 1
            candidates = {test: search(sample) for test, search in SEARCHES.items()}
        for test, rules in candidates.items():
            failures = len(findings.failures)
            trials = [self._try(test, rule, block, findings, starting) for rule in rules]
            if not trials:
                continue
            best = max(trials, key=lambda trial: trial.tally.rate)
            if self._next_suspect is None or best.tally.rate > self._next_suspect.tally.rate:
                self._next_suspect = best
            if len(findings.failures) > failures:
                findings.tallies[test] = best.tally
            elif thorough:  # the best of many flatters itself, so the last block's is counted
                findings.tallies[test] = _tally(
                    self._leaders.get(test, best.predictor).matches(block)
                )
            if thorough:
                self._leaders[test] = best.predictor
        self._follow_suspect(block, findings)

    def _try(
        self, test: str, predictor: Predictor, block: Bytes, findings: Findings, starting: bool
    ) -> _Trial:
        matches = predictor.matches(block)
        trial = _Trial(test, predictor, _tally(matches))
        limit = ALPHA_BITS + predictor.freedom
        whole = len(matches) > 0.9 * len(block)
        if surprise(trial.tally, self._claim) > limit or (
            starting and whole and self._exceeds(trial.tally)
        ):
            self._fail(trial, findings)
        elif spell := self._weak_spell(matches, limit):
            self._fail(trial._replace(tally=spell), findings)
        return trial

    def _weak_spell(self, matches: Flags, limit: float) -> Tally | None:
        """A fault too short to show in the whole block, within one spell or a page of them."""
        hits = count_in_rows(matches[len(matches) % SPELL :].reshape(-1, SPELL))
        limit += math.log2(2 * len(hits))
        most = int(hits[hits.argmax()])
        if (
            surprise(Tally(most * _SPELLS_IN_A_PAGE, SPELL * _SPELLS_IN_A_PAGE), self._claim)
            <= limit
        ):
            return None  # not even a page full of the worst spell would fail
        page = int(np.convolve(hits, np.ones(_SPELLS_IN_A_PAGE, int)).max())
        tallies = (Tally(most, SPELL), Tally(page, SPELL * _SPELLS_IN_A_PAGE))
        return next((tally for tally in tallies if surprise(tally, self._claim) > limit), None)

    def _follow_suspect(self, block: Bytes, findings: Findings) -> None:
        if suspect := self._suspect:
            tally = suspect.tally + _tally(suspect.predictor.matches(block))
            self._suspect = suspect._replace(tally=tally)
            if tally.trials < LONG_RUN:
                return
            if self._exceeds(tally):
                findings.tallies[suspect.test] = tally
                self._fail(self._suspect, findings)
        assert self._next_suspect is not None
        self._suspect, self._next_suspect = self._next_suspect._replace(tally=Tally()), None

    def _exceeds(self, tally: Tally) -> bool:
        return bool(tally.rate > 2.0**-self._claim)

    def _fail(self, trial: _Trial, findings: Findings) -> None:
        findings.fail_claim(trial.test, trial.tally, str(trial.predictor), self._claim)


def _tally(matches: Flags) -> Tally:
    return Tally(int(np.count_nonzero(matches)), len(matches))
