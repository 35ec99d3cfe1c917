"""Losses for training a PyTorch network from the class counts of bags, and a sampler of whole bags.

Every loss is called as `loss(logits, counts, bags)`. `logits` is rows × classes, `counts` is
bags × classes, and `bags` gives each row's bag as a row index of `counts`.
"""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "bagwise.torch needs PyTorch. Install it with: pip install 'bagwise[torch]'", name="torch"
    )

from bagwise.torch.count import count_loss
from bagwise.torch.losses import easy_llp_loss, llpfc_loss, proportion_loss
from bagwise.torch.sampler import BagBatchSampler

__all__ = ["BagBatchSampler", "count_loss", "easy_llp_loss", "llpfc_loss", "proportion_loss"]
