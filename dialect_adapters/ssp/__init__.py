"""CIRCT's `ssp` dialect, in all six problem classes."""

from dialect_adapters.ssp.adapter import SspAdapter

ADAPTERS = (SspAdapter(),)
