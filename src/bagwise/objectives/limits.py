"""What totals allow for certain (Duncan and Davis, 1953), and intervals that stay inside that."""

import numpy as np
from scipy.special import ndtri

from bagwise._support.settings import POSITIVE, Allowed

LEVEL = Allowed("between 0 and 1, such as 0.9", lambda value: POSITIVE.accepts(value) and value < 1)


def certain_limits(
    members: np.ndarray, people: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How few and how many of some `members` of a bag of `people` can have an outcome, whose count
    is from `low` to `high`.
    """
    return (low - (people - members)).clip(0, members), np.minimum(members, high)


def rate_columns(
    people: np.ndarray,
    counts: np.ndarray,
    variances: np.ndarray,
    limits: tuple[np.ndarray, np.ndarray],
    level: float,
) -> dict[str, np.ndarray]:
    """From counts to rates, which are NaN for no people.

    The interval is normal on the arcsine scale, which suits a rare outcome, and is cut at the
    limits.
    """
    with np.errstate(all="ignore"):
        least, most = ((ends / people).clip(0, 1) for ends in limits)
        rate = (counts / people).clip(least, most)
        angle = np.arcsin(np.sqrt(rate))
        reach = (
            ndtri((1 + level) / 2) * np.sqrt(variances / (4 * rate * (1 - rate) + 1e-12)) / people
        )
        low, high = (np.sin((angle + side).clip(0, np.pi / 2)) ** 2 for side in (-reach, reach))
    found = rate, low.clip(least, rate), high.clip(rate, most), least, most
    return dict(zip(("rate", "low", "high", "least", "most"), map(np.ravel, found), strict=True))
