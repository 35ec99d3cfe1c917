"""The settings that define the corrected risk, for the estimators that minimise it."""

from typing import Any

from bagwise._support.settings import one_of
from bagwise.bags import Observations
from bagwise.objectives.losses import TRAINABLE
from bagwise.objectives.risk import CorrectedRisk
from bagwise.pairing import PAIRING_SETTINGS, pairs_of

RISK_SETTINGS = {"loss": one_of(*TRAINABLE), **PAIRING_SETTINGS}


def training_risk(model: Any, bags: Observations) -> CorrectedRisk:
    settings = {name: getattr(model, name) for name in PAIRING_SETTINGS}
    pairs = pairs_of(bags.shares, bags.sizes, **settings)
    return CorrectedRisk.of(bags, pairs, TRAINABLE[model.loss])
