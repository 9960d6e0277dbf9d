"""Functions as HLS frontends emit them: func, affine, scf, memref and the ops inside."""

from dialect_adapters.software.adapter import FunctionAdapter

ADAPTERS = (FunctionAdapter(),)
