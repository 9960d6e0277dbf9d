"""Turns the pragmas of Vitis HLS into our directives, or says why one is not carried out."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence

from dialect_adapters.software.ir.affine import Affine
from gaus_hls.frontends.c.parsing import NUMERIC_OPTIONS
from gaus_hls.frontends.c.ssa import LOOPS, Buffer, SsaBlock, SsaOp, walk
from gaus_hls.frontends.c.subscripts import accesses_by_buffer
from gaus_hls.frontends.c.syntax import CError, CVariable, Pragma
from gaus_pass.mlir.ir.frontends import Position, SourceMessage
from gaus_pass.support.spelling import did_you_mean

_KINDS = ("cyclic", "block", "complete")
_HAZARDS = ("raw", "war", "waw")
_WIRES, _RAMS = ("ap_none", "ap_vld", "ap_ovld"), ("ap_memory", "bram")
_OPTIONS = {
    "pipeline": ("ii", "off"),
    "unroll": ("factor", "off", "complete", "skip_exit_check"),
    "array_partition": ("variable", "type", "factor", "dim", *_KINDS),
    "dataflow": (),
    "stream": ("variable", "depth", "type"),
    "dependence": (
        *("variable", "class", "array", "pointer", "type", "inter", "intra", "direction"),
        *(*_HAZARDS, "distance", "dependent", "true", "false"),
    ),
    "inline": ("off", "recursive"),
    "interface": ("port", "mode", "depth", "latency", *_WIRES, *_RAMS),
}
_STREAM_DEPTH = 2


class PragmaReader:
    def __init__(self) -> None:
        self.messages: dict[object, SourceMessage] = {}

    def warn(self, position: Position, text: str, once: str | None = None) -> None:
        """A function is followed once for each call, but warned of once."""
        self.messages.setdefault(once or (position, text), SourceMessage("warning", text, position))

    def skip(self, pragma: Pragma, cause: str) -> None:
        self.warn(pragma.position, f"'#pragma HLS {pragma.name}' is not carried out: {cause}")

    def _known(self, pragmas: Sequence[Pragma], *names: str) -> Iterator[Pragma]:
        """Those with one of the names. What is not understood in any of them gets a warning."""
        for each in pragmas:
            if not each.name:
                self.warn(
                    each.position,
                    "the hint on this statement is not carried out; "
                    "write '#pragma HLS unroll' or 'pipeline' inside the loop",
                )
            elif each.name == "interface" and _mode(each) not in (*_WIRES, *_RAMS):
                size = "only its depth is read, as the size of a pointer; " * (
                    "depth" in each.numbers
                )
                self.skip(each, f"{size}the option interface=axi gives all ports AXI")
            elif each.name not in _OPTIONS:
                self.skip(
                    each, f"only {', '.join(_OPTIONS)} are{did_you_mean(each.name, list(_OPTIONS))}"
                )
            elif each.name in names:
                for key in each.options:
                    if key not in _OPTIONS[each.name]:
                        self.warn(
                            each.position,
                            f"'{key}' in '#pragma HLS {each.name}' is not carried out",
                        )
                    elif key in NUMERIC_OPTIONS and each.numbers.get(key, -1) < (key != "dim"):
                        message = f"'{key}' must be a constant of at least {int(key != 'dim')}"
                        raise CError(f"{message}, and not '{each.options[key]}'", each.position)
                yield each

    def of_loop(self, pragmas: Sequence[Pragma]) -> dict[str, str]:
        found = {}
        for each in self._known(pragmas, "pipeline", "unroll", "dataflow", "inline"):
            if each.name == "unroll":
                found["gaus.unroll"] = (
                    f"{1 if _is_off(each) else each.numbers.get('factor', 0)} : i64"
                )
            elif each.name != "pipeline":
                self.skip(each, "it stands in a loop; put it at the top of a function")
            elif "ii" in each.numbers and not _is_off(each):
                found["gaus.target_ii"] = f"{each.numbers['ii']} : i64"
            else:
                found["gaus.pipeline"] = str(not _is_off(each)).lower()
        return found

    def of_function(self, pragmas: Sequence[Pragma]) -> dict[str, str]:
        """A callee that has any stays a function."""
        found = {}
        for each in self._known(pragmas, "pipeline", "dataflow", "inline", "unroll", "dependence"):
            if each.name in ("unroll", "dependence"):
                self.skip(each, "it stands in no loop; put it inside the loop that it is about")
            elif each.name == "dataflow":
                found["gaus.dataflow"] = "unit"
            elif each.name == "pipeline" and not _is_off(each):
                found["gaus.target_ii"] = f"{each.numbers.get('ii', 1)} : i64"
            elif each.name == "inline" and _is_off(each):
                found["no_inline"] = "unit"
        for each in (each for each in pragmas if found and self.asks_to_inline([each])):
            self.skip(each, "the function's other pragmas need it to stay a function")
        return found

    def asks_to_inline(self, pragmas: Sequence[Pragma]) -> bool:
        return any(each.name == "inline" and not _is_off(each) for each in pragmas)

    def depth(self, parameter: CVariable, pragmas: Sequence[Pragma]) -> int | None:
        own = (each for each in pragmas if each.name == "interface" and each.variable is parameter)
        return next((n for each in own if (n := each.numbers.get("depth", 0)) > 0), None)

    def on_variables(
        self, pragmas: Sequence[Pragma], buffers_of: Callable[[Pragma], list[Buffer]]
    ) -> None:
        for each in self._known(pragmas, "interface"):
            ports = [e for e in buffers_of(each) if e.kind == "port" and not e.is_register]
            if not ports and _mode(each) != "ap_none":
                self.skip(
                    each, "its port is no pointer or array among the top function's parameters"
                )
            for buffer in ports:
                buffer.is_wires = _mode(each) in _WIRES
                buffer.latency = each.numbers.get("latency", 1)
        for each in self._known(pragmas, "array_partition", "stream"):
            if each.variable is None or "variable" not in each.options:
                raise CError(
                    f"there is no variable '{each.options.get('variable', '')}' here; "
                    "name one with variable=NAME",
                    each.position,
                )
            if not (buffers := [e for e in buffers_of(each) if e.shape]):
                self.skip(
                    each,
                    f"'{each.options['variable']}' is no array, nor a parameter that points into "
                    "one",
                )
            for buffer in (each for each in buffers if not each.is_register):
                if each.name == "array_partition":
                    _partition(each, buffer)
                elif each.options.get("type", "fifo").lower() != "fifo":
                    self.skip(each, "only type=fifo is")
                elif buffer.kind == "global" and each.variable.is_static:
                    self.skip(each, "a static array cannot be a FIFO; make it local")
                else:
                    buffer.stream = each

    def check_promises(self, root: SsaBlock) -> None:
        """Ours hold for a whole loop, so every memory that may carry a dependence needs one."""
        for loop in (each for each in walk([root]) if each.name in LOOPS and each.detail):
            promised: dict[Buffer, float] = {}
            accesses, pragmas = (
                accesses_by_buffer(loop.blocks),
                list(self._known(list(loop.detail), "dependence")),
            )
            for each in list(pragmas):
                words = {*each.options, *(value.lower() for value in each.options.values())}
                buffers = [e for e in loop.detail[each] if e in accesses]
                is_one_way = not words.isdisjoint(_HAZARDS)
                if "intra" in words:
                    cause = "only dependences between iterations can be ruled out"
                elif not buffers:
                    cause = "its variable is no array that the loop uses"
                elif is_one_way and not (
                    "raw" in words and all(_is_in_place(accesses[e]) for e in buffers)
                ):
                    cause = "the other directions remain; leave the direction out if there are none"
                else:
                    is_kept = "true" in words or ("distance" in words and "false" not in words)
                    promised |= dict.fromkeys(
                        buffers, each.numbers.get("distance", 1) if is_kept else math.inf
                    )
                    continue
                self.skip(each, cause)
                pragmas.remove(each)
            others = [
                e for e, ops in accesses.items() if e not in promised and _may_carry(loop, ops)
            ]
            for each in pragmas if others else ():
                self.skip(
                    each, f"a promise covers the whole loop, so '{others[0].name}' needs one too"
                )
            if promised and not others and (distance := min(promised.values())) > 1:
                loop.attributes |= (
                    {"gaus.independent": "unit"}
                    if math.isinf(distance)
                    else {"gaus.distance": f"{distance} : i64"}
                )

    def check_streams(self, root: SsaBlock) -> None:
        """A FIFO has no subscripts, so it is right only if they count up."""
        for buffer, ops in accesses_by_buffer([root]).items():
            if (pragma := buffer.stream) is None:
                continue
            for kind in ("load", "store"):
                own = [op for op in ops if op.name == kind]
                if (order := _order(root, own, {}, buffer)) is None:
                    self.warn(
                        pragma.position,
                        f"'{buffer.name}' is a FIFO on your word: it is not known whether its "
                        "elements are used once each, in order",
                    )
                elif (
                    wrong := next(
                        (n for n, at in enumerate(order) if at != n % _words(buffer)), None
                    )
                ) is not None:
                    verb = "read" if kind == "load" else "write"
                    message = (
                        f"'{buffer.name}' cannot be a FIFO: {verb} {wrong} is of element "
                        f"{order[wrong]}"
                    )
                    raise CError(f"{message}; use each element once, in order", own[0].position)


def memory_attributes(buffer: Buffer) -> dict[str, str]:
    if buffer.stream:
        return {"gaus.stream": f"{buffer.stream.numbers.get('depth', _STREAM_DEPTH)} : i64"}
    parts = [
        f'{{dim = {dim}, kind = "{kind}"{f", factor = {factor}" * bool(factor)}}}'
        for dim, (kind, factor) in sorted(buffer.partitions.items())
    ]
    found = {"gaus.partition": f"[{', '.join(parts)}]"} if parts else {}
    found |= {"gaus.read_latency": f"{buffer.latency} : i64"} if buffer.latency > 1 else {}
    return found | ({"gaus.wires": "unit"} if buffer.is_wires else {})


def _mode(interface: Pragma) -> str:
    named = (each for each in interface.options if each in (*_WIRES, *_RAMS))
    return interface.options.get("mode", next(named, "")).lower()


def _is_off(pragma: Pragma) -> bool:
    return pragma.options.get("off", "false").lower() != "false"


def _partition(pragma: Pragma, buffer: Buffer) -> None:
    kind = pragma.options.get(
        "type", next((e for e in _KINDS if e in pragma.options), "complete")
    ).lower()
    dim, factor = pragma.numbers.get("dim", 1), pragma.numbers.get("factor", 0)
    if kind not in _KINDS or (kind != "complete" and not factor):
        raise CError(
            "a partition is complete, or else cyclic or block with a factor", pragma.position
        )
    if dim > len(buffer.shape):
        raise CError(
            f"'{buffer.name}' has {len(buffer.shape)} dimensions, so dim={dim} is none of them",
            pragma.position,
        )
    for each in [dim - 1] if dim else range(len(buffer.shape)):
        if buffer.shape[each] is None:
            raise CError(
                f"'{buffer.name}' needs a size to be partitioned; declare it as an array",
                pragma.position,
            )
        buffer.partitions[each] = kind, 0 if kind == "complete" else factor


def _is_in_place(ops: Sequence[SsaOp]) -> bool:
    """Whether an iteration reads and writes one element, so that one direction stands for all."""
    return len({tuple(op.forms) for op in ops}) == 1


def _may_carry(loop: SsaOp, ops: Sequence[SsaOp]) -> bool:
    if (
        len(ops) == 1
        or all(op.name == "load" for op in ops)
        or (ops[0].buffer and ops[0].buffer.stream)
    ):
        return False
    # Analysis decides the subscripts that are affine in counters.
    return not all(leaf.range for op in ops for leaf in op.leaves)


def _words(buffer: Buffer) -> float:
    return math.prod(size or math.inf for size in buffer.shape)


_MAX_LISTED = 1 << 16  # accesses of a stream that are checked


def _order(
    block: SsaBlock, ops: Collection[SsaOp], counters: dict[object, int], buffer: Buffer
) -> list[int] | None:
    """The first offsets that `ops` touch, in order, if they are known before the run."""

    def number(form: Affine) -> int | None:
        return form.substitute(lambda leaf: counters.get(leaf, leaf)).number

    found: list[int] = []
    for op in block.ops:
        parts: Iterator[list[int] | None]
        if op in ops:
            offset = Affine()
            for size, subscript in zip(buffer.shape, op.forms, strict=False):
                offset = offset * (size or 1) + subscript
            parts = iter([None if (at := number(offset)) is None else [at]])
        elif not any(each in ops for each in walk(op.blocks)):
            continue
        elif op.name == "call":
            parts = iter([_order(op.blocks[0], ops, counters, buffer)])
        elif op.name == "for" and None not in (ends := list(map(number, op.forms))):
            body = op.blocks[0]
            parts = (
                _order(body, ops, counters | {body.arguments[0]: n}, buffer)
                for n in range(ends[0] or 0, ends[1] or 0)[:_MAX_LISTED]
            )
        else:
            return None
        for part in parts:
            if part is None:
                return None
            found += part
            if len(found) >= _MAX_LISTED:
                return found
    return found
