"""Learning-rate schedules, for `FewShotModule(scheduler=partial(...))`."""

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

WARM_UP = 0.05


def halve(optimizer: Optimizer, every: int) -> LambdaLR:
    """Halve the learning rate after each `every` steps, as TRPN does."""
    return LambdaLR(optimizer, lambda step: 0.5 ** (step // every))


def one_cycle(optimizer: Optimizer, steps: int) -> LambdaLR:
    """Raise the learning rate linearly over the first 5% of the steps, and then lower it linearly to zero."""
    up, down = WARM_UP * steps, (1 - WARM_UP) * steps
    return LambdaLR(optimizer, lambda step: max(0.0, min(1.0, (step + 1) / up, (steps - step) / down)))
