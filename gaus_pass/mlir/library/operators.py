"""Looks up what an op takes: in its `ssp.library`, the user's file, and the built-in one."""

from collections import ChainMap
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gaus_pass.library.depths import depth_for, period_at
from gaus_pass.library.schema import (
    BUILTIN,
    PORT_KEYS,
    SHIPPED,
    VERSION,
    ByWidth,
    Entry,
    LibraryFile,
    Ports,
    quoted,
    read_library,
)
from gaus_pass.library.widths import element_width, lane, width
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Type
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.mlir.library.ssp import OPERATOR_TYPE, OperatorTypes, read_operator_type
from gaus_pass.model.errors import InfeasibleError
from gaus_pass.model.problem import Resource
from gaus_pass.support.spelling import did_you_mean

#: Any value will do for these.
UNDEFINED = frozenset({"llvm.mlir.poison", "llvm.mlir.undef", "ub.poison"})
CONSTANTS = UNDEFINED | frozenset(
    {
        "arith.constant",
        "calyx.constant",
        "complex.constant",
        "func.constant",
        "hw.aggregate_constant",
        "hw.constant",
        "hw.enum.constant",
        "hw.param.value",
        "hwarith.constant",
        "index.bool.constant",
        "index.constant",
        "llvm.mlir.constant",
        "seq.const_clock",
    }
)
# These take any number of operands, and are built as a tree of two-input operators.
_TREES = frozenset(
    {
        "comb.add",
        "comb.and",
        "comb.mul",
        "comb.or",
        "comb.xor",
        "synth.aig.and_inv",
        "synth.xor_inv",
    }
)
# An op's type is that of its result, but a comparison's result says nothing about its size.
_TYPED_BY_OPERAND = ("cmp", "cmpf", "cmpi", "parity")
# A unit was measured alone. Among others it routes a few percent slower.
_HEADROOM = 0.92
# Where a budget has filled the chip, the wires to a multiplier's fixed place are longer still.
_CROWDED = 0.85


class Operator(NamedTuple):
    """`delay` runs from the operands to the first register, or at latency 0 to the result."""

    latency: int = 0
    delay: float = 0.0
    outgoing_delay: float = 0.0
    unit: Resource | None = None
    occupancy: int = 1
    #: Whether its first cycle holds only the multiplexer, as the clock leaves no room for more.
    has_input_register: bool = False


_FREE, _UNKNOWN = Operator(), Operator()


def with_latency(operator: Operator, latency: int) -> Operator:
    """A combinational operator that is given a latency has its register at the end."""
    outgoing = operator.outgoing_delay if operator.latency or not latency else 0.0
    return operator._replace(latency=latency, outgoing_delay=outgoing)


def is_constant(op: Operation) -> bool:
    """Whether `op` is a constant, which takes no time and no register."""
    return op.name in CONSTANTS


class Library:
    """Library files, the one that prevails first. It serves the IR of one run of a pass."""

    def __init__(
        self,
        files: Sequence[LibraryFile],
        clock: float | None = None,
        limited: Collection[str] = (),
    ) -> None:
        """`limited` names the units that the options limit, and which ops will therefore share."""
        self._files, self._clock, self._limited = files, clock, limited
        self._share_of_clock = 1.0
        settings = _merged(*(file.settings for file in files))
        #: Whether it describes a device, so that depths and delays follow the clock.
        self.is_measured = "register_delay" in settings
        self.register_delay: float = settings.get("register_delay", 0.0)
        #: What the chip holds, as the option `budget` says it.
        self.device: str | None = settings.get("device")
        self.multiplier_bits: int | None = settings.get("multiplier_bits")
        self.multiplexer_delay: float = settings.get("multiplexer_delay", 0.0)
        if clock is not None and clock <= self.register_delay:
            raise InfeasibleError(
                f"cycle-time={clock:g} leaves no time for logic: the library's registers take "
                f"{self.register_delay:g}"
            )
        #: register + Σ delay ≤ clock is the same as Σ scale · delay ≤ clock.
        self.scale = clock / (clock - self.register_delay) if clock and self.register_delay else 1.0
        self._names_modules = any("module" in e for file in files for e in file.operators.values())
        self.index_bits = next(file.index_bits for file in files if file.index_bits)
        self._operator_types = OperatorTypes()
        self._stream_roles = {
            name: entry["stream"]
            for file in reversed(files)
            for (name, _), entry in file.operators.items()
            if "stream" in entry
        }
        self._bits: dict[Type | str, int] = {}
        self._operators: dict[Hashable, tuple[Operator | None, int]] = {}

    def without_clock(self) -> "Library":
        """The same, with its figures as they are stated."""
        return Library(self._files)

    def sharing(self, units: Collection[str]) -> "Library":
        """The same, for a function that limits these units, as under a budget."""
        if not units:
            return self
        other = Library(self._files, self._clock, {*self._limited, *units})
        other._share_of_clock = _CROWDED
        return other

    def without_sharing(self) -> "Library":
        """The same, for a datapath in which no unit has a multiplexer before it."""
        if not self.multiplexer_delay:
            return self
        other = Library(self._files, self._clock)
        other.multiplexer_delay = 0.0
        return other

    def area(self, name: str, type_name: str, with_measured: bool = True) -> dict[str, int]:
        """Those of `dsp` and `lut` that are stated. An entry with `periods` is a measurement."""
        entries = (e for e in self._entries(name, type_name) if with_measured or "periods" not in e)
        stated, bits = _merged(*entries), width(lane(type_name), self.index_bits)
        return {key[:-1]: _at(stated[key], bits) for key in ("dsps", "luts") if key in stated}

    def bits(self, value_type: Type) -> int:
        """The width of a type."""
        bits = self._bits.get(value_type)
        if bits is None:
            bits = self._bits[value_type] = width(ir.type_text(value_type), self.index_bits)
        return bits

    def describe(self, name: str, type_name: str = "") -> Operator | None:
        """The operator for the op `name` on a type, or None if nothing describes it."""
        return self._resolve(name, type_name, {})

    def operator(
        self, op: Operation, default: Operator | None = None, type_name: str | None = None
    ) -> Operator:
        """The operator for `op`. If there is none, nor a `default`, the error says what to add."""
        operator = self.look_up(op, default, type_name)[0]
        latency = ir.integer(op, "gaus.latency")
        return operator if latency is None else with_latency(operator, latency)

    def look_up(
        self, op: Operation, default: Operator | None = None, type_name: str | None = None
    ) -> tuple[Operator, int]:
        """The operator before the op's `gaus.latency`, and the bits of its results.

        With a `type_name`, the op counts as one on that type, and its results as having no bits.
        """
        name, attributes = op.name, op.attributes
        if name in CONSTANTS:
            return _FREE, 0
        stated = self._operator_types.of(op) if OPERATOR_TYPE in attributes else None
        operands, types, own_type = op.operands, (), type_name
        if type_name is None:
            types = op.results.types
            by_operand = (not types or name.endswith(_TYPED_BY_OPERAND)) and len(operands) > 0
            own_type = operands[0].type if by_operand else types[0] if types else ""
        key = (name, stated, len(operands), own_type, *types)
        found = self._operators.get(key)
        if found is None:
            described = self._operator_of(op, ir.type_text(own_type), stated)
            found = self._operators[key] = described, sum(map(self.bits, types))
        operator = found[0] or default
        if operator is None and "gaus.latency" not in attributes:
            raise IRError(
                op,
                f"no operator library describes '{name}'; give it a gaus.latency, or add this to "
                f"[operators] in a library=FILE (version = {VERSION}): "
                f"{quoted(name)} = {{ latency = 1, delay = 1.0 }}",
            )
        return operator or _FREE, found[1]

    def module(self, name: str, type_name: str) -> str | None:
        """The Verilog module that a library names for an op, if one does."""
        entries = self._entries(name, type_name) if self._names_modules else ()
        return _merged(*entries).get("module")

    def states_type(self, name: str, type_name: str) -> bool:
        """Whether a library has an entry or a module for an op that holds for just this type."""
        is_typed = any((name, type_name) in file.operators for file in self._files)
        return is_typed or self.module(name, type_name) is not None

    def stream_role(self, name: str) -> str | None:
        """Whether ops of this name "read", "write" or "create" a stream."""
        return self._stream_roles.get(name)

    def has_latency(self, op: Operation, type_name: str | None = None) -> bool:
        """Whether a library or the op's own attributes say how long it takes."""
        return self.operator(op, _UNKNOWN, type_name) is not _UNKNOWN

    def memory(self, name: str, type_name: str) -> Resource:
        """The ports of one memory, whether they read or write."""
        entry = _merged(*self._memory_entries(name, type_name))
        bits = element_width(type_name, self.index_bits)
        return Resource(name, entry["ports"], entry["cost"], "memory", width=bits)

    def ports(self, name: str, type_name: str) -> Ports:
        """The ports of one memory, all from the first entry that states any."""
        entries = self._memory_entries(name, type_name)
        first = next(entry for entry in entries if not entry.keys().isdisjoint(PORT_KEYS))
        return Ports(*map(first.get, PORT_KEYS))

    def states_ports(self, type_name: str) -> bool:
        """Whether a file other than the built-in one gives the ports of such a memory."""
        entries = (
            file.memories.get(key, {}) for file in self._files[:-1] for key in (type_name, "*")
        )
        return any(not entry.keys().isdisjoint(PORT_KEYS) for entry in entries)

    def misspelled_entries(self, is_registered: Callable[[str], bool]) -> Iterator[str]:
        """A warning for each operator of the user's file that is no op of a known dialect."""
        known = {name for name, _ in self._files[-1].operators}
        for name in dict.fromkeys(name for file in self._files[:-1] for name, _ in file.operators):
            dialect = name.partition(".")[0] + "."
            related = [each for each in known if each.startswith(dialect)]
            is_loaded = any(map(is_registered, related))
            if is_loaded and name not in known and name[-1] != "*" and not is_registered(name):
                advice = did_you_mean(name, related)
                yield f"the library's entry '{name}' has no effect: there is no such op{advice}"

    def _memory_entries(self, name: str, type_name: str) -> list[Entry]:
        keys = (name, type_name, "*")
        return [file.memories.get(key, {}) for file in self._files for key in keys]

    def _operator_of(
        self, op: Operation, type_name: str, stated: Operation | None
    ) -> Operator | None:
        entry = {} if stated is None else read_operator_type(stated)
        operator = self._resolve(op.name, type_name, entry)
        if operator is None:
            return None
        if stated is not None and "limit" in entry:
            unit = Resource(f"@{ir.string(stated, 'sym_name')}", entry["limit"])
            operator = operator._replace(unit=unit)
        if op.name in _TREES and operator.latency == 0 and "delay" not in entry:
            delay = operator.delay * max((len(op.operands) - 1).bit_length(), 1)
            operator = operator._replace(delay=delay, outgoing_delay=delay)
        return operator

    def _entries(self, name: str, type_name: str) -> list[Entry]:
        keys = [
            (pattern, kind)
            for pattern in (name, name.partition(".")[0] + ".*")
            for kind in (type_name, lane(type_name), None)
        ]
        return [file.operators.get(key, {}) for file in self._files for key in keys]

    def _resolve(self, name: str, type_name: str, stated: Entry) -> Operator | None:
        entries, bits = self._entries(name, type_name), width(lane(type_name), self.index_bits)
        merged = _merged(stated, *entries)
        fields = {field: _at(merged[field], bits) for field in Operator._fields if field in merged}
        timed = next((e for e in (stated, *entries) if "latency" in e or "periods" in e), {})
        unit = self.unit(fields.get("unit"))
        is_shared = unit is not None and bool(unit.limit or unit.name in self._limited)
        if "periods" in timed:
            fields |= self._depth(timed, bits, is_shared)
        if role := self.stream_role(name):
            fields.setdefault("latency", int(role != "create"))
        if not fields:
            return None
        operator = Operator(**{**fields, "unit": unit})
        delay, outgoing = operator.delay, operator.outgoing_delay
        if operator.latency > 0 or is_shared:
            delay += self.multiplexer_delay
        if operator.latency == 0:
            delay = outgoing = max(delay, outgoing)
        return operator._replace(delay=delay * self.scale, outgoing_delay=outgoing * self.scale)

    def _depth(self, entry: Entry, bits: int, is_shared: bool) -> dict[str, Any]:
        """The next unit's first stage must still fit behind a multiplexer and this one's last."""
        periods, outgoing = _at(entry["periods"], bits), _at(entry.get("outgoing_delay", 0.0), bits)
        clock, multiplexer = self._clock, self.multiplexer_delay
        if clock and min(period for _, period in periods) <= self._share_of_clock * clock:
            clock *= self._share_of_clock
        fields = {"outgoing_delay": outgoing}
        if clock is None:
            latency = _at(entry.get("latency", periods[0][0]), bits)
            period = period_at(periods, latency)
        elif periods[0][0] == 0 and periods[0][1] + is_shared * multiplexer <= clock:
            latency, period = periods[0]
        else:
            registered = [each for each in periods if each[0]] or periods
            extra = multiplexer + outgoing
            latency, period = depth_for(registered, clock - extra)
            alone, its_period = depth_for(registered, _HEADROOM * clock)
            if extra and its_period <= clock and (alone + 1 < latency or period + extra > clock):
                return fields | {"latency": alone + 1, "delay": 0.0, "has_input_register": True}
        return fields | {"latency": latency, "delay": max(period - self.register_delay, 0.0)}

    def unit(self, name: str | None) -> Resource | None:
        """The functional unit of that name."""
        if not name:
            return None
        return Resource(name, **_merged(*(file.units.get(name, {}) for file in self._files)))


def load_library(
    path: str | None = None,
    clock: float | None = None,
    limited: Collection[str] = (),
    shipped_entries: Callable[[str], bool] | None = None,
) -> Library:
    """The built-in library, under the file at `path` or the shipped library of that name."""
    files = [builtin := builtin_library()]

    def shipped(name: str) -> LibraryFile:
        file = read_library(SHIPPED[name], builtin.units)
        kept = {
            k: e for k, e in file.operators.items() if not shipped_entries or shipped_entries(k[0])
        }
        return file._replace(operators=kept)

    if path is not None:
        is_shipped = path in SHIPPED and not Path(path).is_file()
        files.insert(0, shipped(path) if is_shipped else read_library(Path(path), builtin.units))
    if base := files[0].settings.get("extends"):
        files.insert(1, shipped(base))
    return Library(files, clock, limited)


def _at(figure: Any, bits: int) -> Any:
    return figure.at(bits) if isinstance(figure, ByWidth) else figure


@cache
def builtin_library() -> LibraryFile:
    return read_library(BUILTIN)


def _merged(*entries: Entry) -> dict[str, Any]:
    """Each field from the first entry that has it."""
    return dict(ChainMap(*map(dict, entries)))
