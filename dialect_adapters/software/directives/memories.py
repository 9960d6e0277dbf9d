"""Reads the banks and ports of a memory from its attributes and from its type."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from dialect_adapters.software.directives.meanings import MemoryDirectives, Partition
from dialect_adapters.software.directives.spellings import (
    ALLO_STORAGE,
    MEMORY_KINDS,
    SCALEHLS_STORAGE,
    Frontend,
)
from dialect_adapters.software.ir.types import ShapedType
from gaus_pass.library.schema import Ports
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Operation, ir_of
from gaus_pass.model.problem import MAX_CYCLES

PORT_ATTRIBUTES = ("gaus.ports", "gaus.read_ports", "gaus.write_ports")
PARTITION, STREAM = "gaus.partition", "gaus.stream"
#: On an argument: what the names of its ports begin with, and which result it stands for.
PORT_NAME, RESULT = "gaus.port", "gaus.result"
READ_LATENCY, WIRES = "gaus.read_latency", "gaus.wires"
#: On an argument: that a call overwrites all its words, and the global whose words it has.
OUTPUT, WEIGHTS = "gaus.output", "gaus.weights"
MEMORY_ATTRIBUTES = (*PORT_ATTRIBUTES, PARTITION, STREAM, READ_LATENCY, WIRES)
MAX_READ_LATENCY = 256

_EXAMPLE = '[{dim = 0, kind = "cyclic", factor = 4}]'
_HIDA_PARTITION = re.compile(r"#hls\.partition<\s*\[([\w\s,]*)\]\s*,\s*\[([\d\s,]*)\]\s*>")
_HIDA_KIND = re.compile(r"#hls\.mem<\s*(?:\w+_)?(\w+)\s*>")


def bank_layout(memref: ShapedType) -> tuple[Partition, ...] | None:
    """The banks that the layout gives, or None if it is not a layout of banks."""
    rank = len(memref.shape)
    if hida := _HIDA_PARTITION.fullmatch(memref.layout):
        kinds, sizes = re.findall(r"\w+", hida[1]), map(int, re.findall(r"\d+", hida[2]))
        # HIDA prints the number of banks for cyclic, and the size of one for block.
        stated = list(zip(kinds, sizes, strict=False))
    elif memref.layout.startswith("affine_map"):
        results = memref.layout.partition("-> (")[2].removesuffix(")>").split(", ")
        if len(results) != 2 * rank:
            return None
        stated = [_kind_in_map(f"d{dim}", *results[dim::rank]) for dim in range(rank)]
    else:
        return None
    known = ("none", "cyclic", "block", "complete")
    if len(stated) != rank or not all(kind in known and n for kind, n in stated):
        return None
    return tuple(
        Partition(dim, "cyclic" if kind == "cyclic" else "block", 1 if kind == "complete" else n)
        for dim, (kind, n) in enumerate(stated)
        if kind != "none"
    )


def memory_directives(
    op: Operation, attributes: Mapping[str, Attribute], memref: ShapedType, frontend: Frontend
) -> MemoryDirectives:
    """What `attributes`, which `op` holds, and the type say. The attributes prevail."""
    found = MemoryDirectives(bank_layout(memref) or (), MEMORY_KINDS.get(kind_of(memref, frontend)))
    if PARTITION in attributes:
        found = replace(found, partitions=_partitions(op, attributes[PARTITION], memref))
    if any(name in attributes for name in PORT_ATTRIBUTES):
        counts = (
            count_of(op, name, attributes[name]) if name in attributes else None
            for name in PORT_ATTRIBUTES
        )
        found = replace(found, ports=Ports(*counts))
    elif kind_of(memref, frontend) == "2p":
        found = replace(found, writes_last=True)
    if READ_LATENCY in attributes:
        latency = count_of(op, READ_LATENCY, attributes[READ_LATENCY], 1, MAX_READ_LATENCY)
        found = replace(found, latency=latency)
    return replace(found, is_wires=True) if WIRES in attributes else found


def kind_of(memref: ShapedType, frontend: Frontend) -> str:
    """The kind of memory that the memory space names, such as t2p or dram. Empty if none."""
    if kind := _HIDA_KIND.fullmatch(memref.space):
        return kind[1]
    code = _space_number(memref.space)
    # Below 16, the number means something else to each frontend.
    if frontend == "allo" or code >= 16:
        return ALLO_STORAGE.get(code % 16, "")
    return SCALEHLS_STORAGE.get(code, "") if frontend == "scalehls" else ""


def argument_attributes(function: Operation, position: int) -> dict[str, Attribute]:
    described = ir.attribute(function, "arg_attrs")
    entries = described[position] if described else ()
    return {entries[index].name: entries[index].attr for index in range(len(entries))}


def unsupported_in_memory(
    memref: ShapedType, found: MemoryDirectives, frontend: Frontend
) -> Iterator[str]:
    """A warning for each directive in a memref's type that is not carried out."""
    if memref.layout.startswith("#") and bank_layout(memref) is None:
        yield (
            f"the layout '{memref.layout}' is not known, so the memory counts as one bank in which "
            f"any two subscripts may name one element; state its banks with '{PARTITION}'"
        )
    if kind_of(memref, frontend) not in (*MEMORY_KINDS, "unknown", ""):
        yield (
            f"'{memref.space}' is not carried out: the memory counts as one on the chip, whose "
            "word is there in the cycle after the read; state its ports with 'gaus.ports'"
        )
    elif found.ports is None and not frontend and _space_number(memref.space) in SCALEHLS_STORAGE:
        yield (
            f"memory space {memref.space} is not taken as a kind of storage, since the function "
            "is not Allo's or ScaleHLS's; state the ports with 'gaus.ports'"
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


def _space_number(space: str) -> int:
    number = space.partition(" : ")[0]
    return int(number) if number.isdecimal() else 0


def _partitions(op: Operation, stated: Attribute, memref: ShapedType) -> tuple[Partition, ...]:
    if not str(stated).startswith("["):
        raise IRError(op, f"'{PARTITION}' must be like {_EXAMPLE}, not {stated}")
    found: dict[int, Partition] = {}
    for entry in ir_of(stated).ArrayAttr(stated):
        partition = _partition(op, entry, memref)
        if found.setdefault(partition.dim, partition) is not partition:
            raise IRError(op, f"'{PARTITION}' divides dimension {partition.dim} twice")
    return tuple(sorted(found.values()))


def _partition(op: Operation, entry: Attribute, memref: ShapedType) -> Partition:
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


def count_of(
    op: Operation, name: str, stated: Attribute, least: int = 0, most: int = MAX_CYCLES
) -> int:
    number, _, kind = str(stated).partition(" : ")
    if not (kind and number.isdecimal() and least <= int(number) <= most):
        message = f"'{name}' must be an integer from {least} to {most:,}, not {stated}"
        raise IRError(op, message)
    return int(number)
