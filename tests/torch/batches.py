"""Made-up batches for the tests of the losses."""

import torch


def counts_of(labels, bags, n_classes):
    counts = torch.zeros(int(bags.max()) + 1, n_classes, dtype=torch.float64)
    return counts.index_add(0, bags, torch.eye(n_classes, dtype=torch.float64)[labels])


def make_batch(sizes, n_classes, scale=1.0, seed=0):
    """Logits, counts and bags. The rows are shuffled, and the labels ignore the logits."""
    generator = torch.Generator().manual_seed(seed)
    bags = torch.repeat_interleave(torch.tensor(sizes))
    bags = bags[torch.randperm(len(bags), generator=generator)]
    logits = scale * torch.randn(len(bags), n_classes, generator=generator, dtype=torch.float64)
    labels = torch.randint(n_classes, (len(bags),), generator=generator)
    return logits, counts_of(labels, bags, n_classes), bags


def value_and_gradient(loss, logits, *arguments, **more):
    logits = logits.detach().requires_grad_()
    value = loss(logits, *arguments, **more)
    return value.detach(), torch.autograd.grad(value, logits)[0]
