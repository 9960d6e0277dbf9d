"""Reads the banks and ports of a memory from its attributes and from its type."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from dialect_adapters.software.directives.meanings import MemoryDirectives, Partition
from dialect_adapters.software.directives.spellings import ALLO_STORAGE, MEMORY_KINDS
from gaus_pass.library.schema import Ports
from gaus_pass.library.widths import members
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Operation, Type, ir_of
from gaus_pass.model.problem import MAX_CYCLES

PORT_ATTRIBUTES = ("gaus.ports", "gaus.read_ports", "gaus.write_ports")
PARTITION, STREAM = "gaus.partition", "gaus.stream"
MEMORY_ATTRIBUTES = (*PORT_ATTRIBUTES, PARTITION, STREAM)

_EXAMPLE = '[{dim = 0, kind = "cyclic", factor = 4}]'
_HIDA_PARTITION = re.compile(r"#hls\.partition<\s*\[([\w\s,]*)\]\s*,\s*\[([\d\s,]*)\]\s*>")
_HIDA_KIND = re.compile(r"#hls\.mem<\s*(?:\w+_)?(\w+)\s*>")
_ALLO_STREAM = re.compile(r'"stream:(\d{1,9})\b.*"')
_MEMORY_SPACE = re.compile(r"#[\w.]*(mem|space)", re.IGNORECASE)


class MemrefType(NamedTuple):
    """The parts of a memref type as text. A size of None is dynamic."""

    shape: tuple[int | None, ...]
    layout: str
    space: str

    @classmethod
    def of(cls, memref: Type) -> "MemrefType":
        text = ir.type_text(memref).removeprefix("memref<").removesuffix(">")
        first, *rest = (part.strip() for part in members(text))
        sizes = re.findall(r"(?:(?:\d+|\?)x)*", first)[0].split("x")[:-1]
        shape = tuple(None if size == "?" else int(size) for size in sizes)
        # A lone attribute of another dialect may be either, and only its name can tell.
        if len(rest) == 1 and (
            _MEMORY_SPACE.match(rest[0]) or not rest[0].startswith(("affine_map", "strided", "#"))
        ):
            rest.insert(0, "")
        return cls(shape, *[*rest, "", ""][:2])

    def partitions(self) -> tuple[Partition, ...] | None:
        """The banks that the layout gives, or None if it is not a layout of banks."""
        if hida := _HIDA_PARTITION.fullmatch(self.layout):
            kinds, sizes = re.findall(r"\w+", hida[1]), map(int, re.findall(r"\d+", hida[2]))
            # HIDA prints the number of banks for cyclic, and the size of one for block.
            stated = list(zip(kinds, sizes, strict=False))
        elif self.layout.startswith("affine_map"):
            results = self.layout.partition("-> (")[2].removesuffix(")>").split(", ")
            banks, addresses = results[: len(self.shape)], results[len(self.shape) :]
            if len(addresses) != len(banks):
                return None
            pairs = enumerate(zip(banks, addresses, strict=True))
            stated = [_kind_in_map(f"d{dim}", *pair) for dim, pair in pairs]
        else:
            return None
        known = ("none", "cyclic", "block", "complete")
        if len(stated) != len(self.shape) or not all(k in known and n for k, n in stated):
            return None
        return tuple(
            Partition(
                dim, "cyclic" if kind == "cyclic" else "block", 1 if kind == "complete" else n
            )
            for dim, (kind, n) in enumerate(stated)
            if kind != "none"
        )


def memory_directives(
    op: Operation, attributes: Mapping[str, Attribute], memref: Type, *, is_allo: bool
) -> MemoryDirectives:
    """What `attributes`, which `op` holds, and the type say. The attributes prevail."""
    parts = MemrefType.of(memref)
    found = MemoryDirectives(parts.partitions() or (), _ports_of_space(parts.space, is_allo))
    found = replace(found, stream_depth=stream_depth(op, attributes, memref))
    if PARTITION in attributes:
        found = replace(found, partitions=_partitions(op, attributes[PARTITION], parts))
    if any(name in attributes for name in PORT_ATTRIBUTES):
        counts = (
            _count(op, name, attributes[name]) if name in attributes else None
            for name in PORT_ATTRIBUTES
        )
        found = replace(found, ports=Ports(*counts))
    return found


def stream_depth(op: Operation, attributes: Mapping[str, Attribute], memref: Type) -> int | None:
    """The depth of the FIFO, if the attributes or the type make a memref one."""
    if STREAM in attributes:
        return _count(op, STREAM, attributes[STREAM], least=1)
    stream = _ALLO_STREAM.fullmatch(MemrefType.of(memref).space)
    return max(int(stream[1]), 1) if stream else None


def argument_attributes(function: Operation, position: int) -> dict[str, Attribute]:
    described = ir.attribute(function, "arg_attrs")
    entries = described[position] if described else ()
    return {entries[index].name: entries[index].attr for index in range(len(entries))}


def unsupported_in_memory(memref: Type, found: MemoryDirectives) -> Iterator[str]:
    """A warning for each directive in a memref's type that is not carried out."""
    parts = MemrefType.of(memref)
    if parts.layout.startswith("#") and parts.partitions() is None:
        yield (
            f"the layout '{parts.layout}' is not known, so the memory counts as one bank in which "
            f"any two subscripts may name one element; state its banks with '{PARTITION}'"
        )
    if (kind := _HIDA_KIND.fullmatch(parts.space)) and kind[1] not in (*MEMORY_KINDS, "unknown"):
        yield (
            f"'{parts.space}' is not carried out: the memory counts as one on the chip; "
            "give its accesses a 'gaus.latency' and the memory its 'gaus.ports'"
        )
    if found.ports is None and _space_number(parts.space) in ALLO_STORAGE:
        yield (
            f"memory space {parts.space} is not taken as one of Allo's storage codes, since the "
            "function is not Allo's; state the ports with 'gaus.ports'"
        )


def _kind_in_map(subscript: str, bank: str, address: str) -> tuple[str, int]:
    """A layout map gives a bank for each dimension, and then an address for each."""
    size = int(found[1]) if (found := re.search(r" (\d+)$", bank)) else 1
    remainder, quotient = f"{subscript} mod {size}", f"{subscript} floordiv {size}"
    kinds = {
        ("0", subscript): "none",
        (subscript, "0"): "complete",
        (remainder, quotient): "cyclic",
        (quotient, remainder): "block",
    }
    return kinds.get((bank, address), ""), size


def _ports_of_space(space: str, is_allo: bool) -> Ports | None:
    if kind := _HIDA_KIND.fullmatch(space):
        return MEMORY_KINDS.get(kind[1])
    code = _space_number(space)
    # Below 16, the number may as well be another frontend's address space.
    return ALLO_STORAGE.get(code % 16) if is_allo or code >= 16 else None


def _space_number(space: str) -> int:
    number = space.partition(" : ")[0]
    return int(number) if number.isdecimal() else 0


def _partitions(op: Operation, stated: Attribute, memref: MemrefType) -> tuple[Partition, ...]:
    if not str(stated).startswith("["):
        raise IRError(op, f"'{PARTITION}' must be like {_EXAMPLE}, not {stated}")
    found: dict[int, Partition] = {}
    for entry in ir_of(op).ArrayAttr(stated):
        partition = _partition(op, entry, memref)
        if found.setdefault(partition.dim, partition) is not partition:
            raise IRError(op, f"'{PARTITION}' divides dimension {partition.dim} twice")
    return tuple(sorted(found.values()))


def _partition(op: Operation, entry: Attribute, memref: MemrefType) -> Partition:
    fields = ir.dictionary(op, PARTITION, entry)
    if fields is None or not fields.keys() <= {"dim", "kind", "factor"}:
        raise IRError(op, f"'{PARTITION}' must be like {_EXAMPLE}, but it holds {entry}")
    dim, kind, factor = fields.get("dim", 0), fields.get("kind"), fields.get("factor")
    if type(dim) is not int or not 0 <= dim < len(memref.shape):
        rank = len(memref.shape)
        message = f"'{PARTITION}' names dim = {dim}, but the memory has {rank}, counted from 0"
        raise IRError(op, message)
    if kind == "complete":
        return Partition(dim, "block", 1)
    if kind not in ("cyclic", "block"):
        kinds = '"cyclic", "block" or "complete"'
        raise IRError(op, f"the kind in '{PARTITION}' must be {kinds}, but it holds {entry}")
    if type(factor) is not int or factor < 1:
        raise IRError(op, f"a {kind} '{PARTITION}' needs a factor of at least 1: {entry}")
    if kind == "cyclic":
        return Partition(dim, "cyclic", factor)
    if (size := memref.shape[dim]) is None:
        raise IRError(op, f"a block '{PARTITION}' needs a dimension of static size")
    return Partition(dim, "block", max(-(-size // factor), 1))


def _count(op: Operation, name: str, stated: Attribute, least: int = 0) -> int:
    number, _, kind = str(stated).partition(" : ")
    if not (kind and number.isdecimal() and least <= int(number) <= MAX_CYCLES):
        message = f"'{name}' must be an integer from {least} to {MAX_CYCLES:,}, not {stated}"
        raise IRError(op, message)
    return int(number)
