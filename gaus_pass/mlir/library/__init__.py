"""Operator libraries: what each op takes in cycles, time and units."""

from gaus_pass.mlir.library.builder import OperatorBuilder
from gaus_pass.mlir.library.operators import Library, Operator, is_constant, load_library

__all__ = ["Library", "Operator", "OperatorBuilder", "is_constant", "load_library"]
