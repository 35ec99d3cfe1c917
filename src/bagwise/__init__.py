"""Learn about individuals from labels known only for groups ("bags").

>>> from bagwise import LMMCM, BagSearchCV
>>> model = BagSearchCV(LMMCM()).fit(X, shares, bags=group)  # doctest: +SKIP
>>> model.decision_function(X_new)  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bagwise.bounds import deviation_bound
    from bagwise.folds import BagKFold
    from bagwise.io.model_file import load, save
    from bagwise.methods.alter_svm import AlterSVM
    from bagwise.methods.count_likelihood import CountLikelihood
    from bagwise.methods.invcal import InvCal
    from bagwise.methods.lmmcm import LMMCM
    from bagwise.methods.network import LMMCMNetwork
    from bagwise.methods.svr_svm import SVRSVM
    from bagwise.metrics import corrected_risk, share_error
    from bagwise.pairing import pair_bags
    from bagwise.quality import Quality, estimate_quality
    from bagwise.selection import BagScorer, BagSearchCV

__all__ = [
    "LMMCM",
    "SVRSVM",
    "AlterSVM",
    "BagKFold",
    "BagScorer",
    "BagSearchCV",
    "CountLikelihood",
    "InvCal",
    "LMMCMNetwork",
    "Quality",
    "corrected_risk",
    "deviation_bound",
    "estimate_quality",
    "load",
    "pair_bags",
    "save",
    "share_error",
]

# Names load on first use, so that a job or a command imports only what it runs.
_MODULES = {
    "LMMCM": "methods.lmmcm",
    "SVRSVM": "methods.svr_svm",
    "AlterSVM": "methods.alter_svm",
    "BagKFold": "folds",
    "BagScorer": "selection",
    "BagSearchCV": "selection",
    "InvCal": "methods.invcal",
    "LMMCMNetwork": "methods.network",
    "corrected_risk": "metrics",
    "deviation_bound": "bounds",
    "pair_bags": "pairing",
    "share_error": "metrics",
    "load": "io.model_file",
    "save": "io.model_file",
    "Quality": "quality",
    "estimate_quality": "quality",
    "CountLikelihood": "methods.count_likelihood",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'bagwise' has no attribute {name!r}")
    return getattr(import_module(f"bagwise.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
