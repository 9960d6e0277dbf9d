"""The flow around the scheduler, from a model or a kernel to simulated hardware.

`compile` and `CompiledDesign` are the public API. They load on first use.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gaus_hls.api import CompiledDesign, compile

__all__ = ["CompiledDesign", "compile"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from gaus_hls import api

    return getattr(api, name)
