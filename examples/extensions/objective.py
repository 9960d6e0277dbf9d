"""An objective: the words that are held, however wide each is."""

import numpy as np

from gaus_pass.model.objectives import Objective

WORDS = Objective(storage="sum", bits=lambda problem: np.minimum(problem.bits, 1))
