"""The settings that define the corrected risk, for the estimators that minimise it."""

from typing import Any

from bagwise.bags import Bags
from bagwise.losses import TRAINABLE
from bagwise.pairing import PAIRING_SETTINGS, pairs_of
from bagwise.risk import CorrectedRisk
from bagwise.settings import one_of

RISK_SETTINGS = {"loss": one_of(*TRAINABLE), **PAIRING_SETTINGS}


def training_risk(model: Any, bags: Bags) -> CorrectedRisk:
    settings = {name: getattr(model, name) for name in PAIRING_SETTINGS}
    pairs = pairs_of(bags.shares, bags.sizes, **settings)
    return CorrectedRisk.of(bags, pairs, TRAINABLE[model.loss])
