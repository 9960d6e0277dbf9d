"""What a kernel's share of the pool costs it."""

from gaus_pass.design.pool import Share
from gaus_pass.explain.findings import counted


def share_message(share: Share) -> str:
    """Its units, and its cycles beside those with the whole pool and with an even split."""
    assert share.cycles is not None
    units = " and ".join(f"{count} of '{name}'" for name, count in share.units.items())
    even = "no schedule" if share.even_cycles is None else share.even_cycles
    return (
        f"the kernel's share of the pool is {units}: {counted(share.cycles, 'cycle')}, "
        f"a slowdown of {share.cycles / share.whole_cycles:.2f} on {share.whole_cycles} with the "
        f"whole pool; an even split gives {even}"
    )
