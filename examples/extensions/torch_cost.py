"""An objective with a cost in torch: the registers, and a penalty on ops that start together."""

import torch

from gaus_pass import Objective, Problem


def collisions(
    problem: Problem, ii: int | None, mean: torch.Tensor, sigma: torch.Tensor
) -> torch.Tensor:
    """The expected sum of bits · bits over the pairs of ops with one start."""
    cycles = torch.arange(int(mean.detach().max()) + 3, device=mean.device)
    started = torch.special.ndtr((cycles + 0.5 - mean[..., None]) / sigma[..., None])
    starts = started.diff(prepend=torch.zeros_like(started[..., :1]))  # by member, op and cycle
    bits = starts * torch.as_tensor(problem.bits, device=mean.device)[:, None]
    return (bits.sum(1).square() - bits.square().sum(1)).sum(1) / 2


SPREAD = Objective(storage="sum", expected=collisions)
