"""C, through clang's parser.

parsing, reading, statements    clang's tree becomes `syntax`
lowering                        follows every path and call; leaves `ssa` and buffers
library, floats                 stand for the functions of C's library
counting, subscripts, pruning   find the counted loops and the affine subscripts
printing                        writes `affine`, `scf`, `memref`, `arith` and `math`
"""

import sys
from importlib.util import find_spec

from gaus_pass.mlir.ir.frontends import InputOptions, Translation
from gaus_pass.model.errors import GausError

# A chain of `else if`, or a long sum, is as deep as it is long.
_RECURSION_LIMIT = 12_000


def translate(path: str, data: bytes, options: InputOptions) -> Translation:
    if find_spec("clang") is None:
        raise GausError(f"'{path}' is C, which needs clang's parser: pip install 'gaus-pass[c]'")
    from gaus_hls.frontends.c.translation import translated

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        return translated(path, data, options)
    finally:
        sys.setrecursionlimit(limit)
