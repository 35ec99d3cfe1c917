"""What `count_loss` costs beside DLLP: forward and backward, on a batch of 1,024 rows."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import product
from statistics import median
from typing import Any

from benchmarks.common import Verdicts, timed

ROWS, TIMES = 1024, 8
BAG_SIZES = (16, 64, 256)
# The deviation of the logits. A confident network's tilts take more Newton steps.
NETWORKS = {"unsure": 1, "confident": 5}


def networks() -> Verdicts:
    if not find_spec("torch"):
        print("  left out: it needs PyTorch. `make test-torch` installs it.")
        return
    import torch

    from bagwise.torch import count_loss, proportion_loss

    torch.set_num_threads(1)
    torch.manual_seed(0)
    for n_classes, size, network in product((10, 100), BAG_SIZES, NETWORKS):
        logits = (NETWORKS[network] * torch.randn(ROWS, n_classes)).requires_grad_()
        labels = torch.distributions.OneHotCategorical(logits=logits).sample()
        batch = logits, labels.view(-1, size, n_classes).sum(dim=1), torch.arange(ROWS) // size
        count, dllp, bare = _milliseconds([count_loss, proportion_loss, _bare_dllp], batch)
        report = (
            f"{n_classes} classes, bags of {size}, {network}: {count:.1f} ms, "
            f"{count / dllp:.1f} times DLLP's {dllp:.2f}, {count / bare:.1f} times its bare formula"
        )
        if n_classes == 10:
            yield f"{report} (target: {TIMES} times DLLP's)", count <= TIMES * dllp
        else:
            print(f"  {report}")


def _bare_dllp(logits: Any, counts: Any, bags: Any) -> Any:
    """DLLP as a training script has it: in single precision, and with no check of its input."""
    sizes = counts.sum(dim=1, keepdim=True)
    means = counts.new_zeros(counts.shape).index_add(0, bags, logits.softmax(dim=1)) / sizes
    return -(counts / sizes * means.log()).sum(dim=1).mean()


def _milliseconds(losses: list[Callable[..., Any]], batch: tuple[Any, ...]) -> list[float]:
    """The losses take turns, so that other work on the machine slows them alike."""

    def step(loss: Callable[..., Any]) -> None:
        loss(*batch).backward()

    rounds = [[timed(partial(step, loss), repeats=5)[1] for loss in losses] for _ in range(5)]
    return [1000 * median(seconds) for seconds in zip(*rounds, strict=True)]
