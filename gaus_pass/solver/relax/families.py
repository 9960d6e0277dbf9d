"""The distributions of relaxed start times, each at location 0 and scale 1."""

import math
from types import ModuleType
from typing import Any

import numpy as np

from gaus_pass.model.problem import Floats
from gaus_pass.options import Family

# The smoothing kernel has a tap every half σ, out to 3σ.
TAPS_PER_SIGMA = 2
TAPS_PER_SIDE = 3 * TAPS_PER_SIGMA


def cdf(family: Family, z: Any, arrays: ModuleType = np) -> Any:
    """P(Z ≤ z). `arrays` is the library that `z` belongs to: NumPy or torch."""
    if family == "gaussian":
        erf = np.vectorize(math.erf) if arrays is np else arrays.erf
        return 0.5 + 0.5 * erf(z / math.sqrt(2))
    if family == "logistic":  # of variance 1, as is the Laplace
        return 0.5 + 0.5 * arrays.tanh(z * math.pi / math.sqrt(12))
    if family == "laplace":
        decay = 0.5 * arrays.exp(math.sqrt(2) * arrays.where(z < 0, z, -z))
        return arrays.where(z < 0, decay, 1 - decay)
    return 0.5 + arrays.arctan(z) / math.pi


def taps(family: Family) -> Floats:
    """The chance that Z is nearest to each tap."""
    between = (np.arange(-TAPS_PER_SIDE, TAPS_PER_SIDE + 2) - 0.5) / TAPS_PER_SIGMA
    mass = np.diff(cdf(family, between))
    return mass / mass.sum()
