"""The memories and the ports of a function's hardware, for the reports."""

import re
from collections.abc import Iterator

from dialect_adapters.software.problem.overview import argument_place, memory_row
from gaus_hls.codegen.functions import FunctionHardware
from gaus_hls.codegen.memories import BankedMemory, Store, Stream
from gaus_pass.design.outline import MemoryRow
from gaus_pass.report.entry import PortRow


def memory_rows(hardware: FunctionHardware) -> dict[str, MemoryRow]:
    """By the name of the store. Those that nothing uses are not built."""
    found = {}
    for store, (memory, analyses) in hardware.stores.origins.items():
        if store.transfers and not (isinstance(store, Stream) and store.is_outside):
            row = memory_row(memory, analyses)
            if store.is_outside and memory.argument is None:  # It is returned.
                row = row._replace(
                    name=hardware.names[hardware.arguments.index(store)], kind="result"
                )
            if store.is_outside and hardware.placement:
                row = row._replace(
                    kind=f"AXI, {hardware.placement.way(hardware.arguments.index(store))}"
                )
            elif isinstance(store, BankedMemory) and store.is_doubled:
                row = row._replace(kind=f"{row.kind}, doubled")
            found[store.name] = row
    return found


def port_rows(hardware: FunctionHardware) -> Iterator[PortRow]:
    unnamed = {name: n for n, name in enumerate(hardware.names) if name == f"arg{n}"}
    for row in _axi_rows(hardware) if hardware.placement else _ap_rows(hardware):
        position = unnamed.get(row.name)
        yield row._replace(
            place=None if position is None else argument_place(hardware.function, position)
        )


def _ap_rows(hardware: FunctionHardware) -> Iterator[PortRow]:
    ports = dict(zip(hardware.ports_by_position, hardware.module.ports, strict=True))
    yield PortRow("ap_ctrl", "ap_ctrl_hs", "", "ap_start, ap_ready, ap_done, ap_idle")
    for position, (name, each) in enumerate(zip(hardware.names, hardware.arguments, strict=True)):
        pattern = rf"arg{position}(_\d+)?(_[a-z_]+)?\d*"
        own = [
            (found[2] or "", *ports[key]) for key in ports if (found := re.fullmatch(pattern, key))
        ]
        if not isinstance(each, Store):
            yield PortRow(name, "ap_none", "in", f"{each.width} bits")
        elif own:
            is_wires = not any(suffix == "_ce" for suffix, *_ in own)
            protocol = (
                "ap_fifo" if isinstance(each, Stream) else "ap_vld" if is_wires else "ap_memory"
            )
            names = ", ".join(port for _, port, _, _ in own[:5]) + f" and {len(own) - 5} more" * (
                len(own) > 5
            )
            yield PortRow(name, protocol, _direction(each), names)
    for name, signal, _ in (each for key, each in ports.items() if key.startswith("ap_return")):
        yield PortRow(name, "ap_none", "out", f"{signal.width} bits")


def _axi_rows(hardware: FunctionHardware) -> Iterator[PortRow]:
    yield PortRow(
        "s_axi_control", "AXI4-Lite", "", "control at 0x00, and the interrupt at 0x04 to 0x0c"
    )
    stores = dict(zip(hardware.names, hardware.arguments, strict=True))
    for argument, offset, _ in hardware.registers:
        if isinstance(store := stores.get(argument.name), Store):
            where = f"m_axi_gmem, with its address at {offset:#04x}"
            yield PortRow(argument.name, "AXI4", _direction(store), where)
        else:
            direction = "out" if argument.kind == "result" else "in"
            yield PortRow(
                argument.name, "AXI4-Lite", direction, f"{argument.width} bits at {offset:#04x}"
            )
    for name, each in stores.items():
        if isinstance(each, Stream) and each.transfers:
            yield PortRow(
                name, "AXI4-Stream", _direction(each), f"{name}_TDATA, _TVALID, _TREADY, _TLAST"
            )


def _direction(store: Store) -> str:
    kinds = {bool(each.data) for each in store.transfers}
    return (
        "in and out" if len(kinds) > 1 else "out" if True in kinds else "in" if kinds else "unused"
    )
