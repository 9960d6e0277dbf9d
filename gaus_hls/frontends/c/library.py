"""The functions of C's library, and the builtins of its compilers."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce

from gaus_hls.frontends.c import floats
from gaus_hls.frontends.c.arithmetic import converted
from gaus_hls.frontends.c.objects import (
    LValue,
    ObjectMemory,
    Pointee,
    Pointer,
    Scalar,
    scalar_count,
    type_name,
    word,
)
from gaus_hls.frontends.c.paths import PathBuilder, Values
from gaus_hls.frontends.c.ssa import EXTENSIONS, SsaValue
from gaus_hls.frontends.c.syntax import BOOL, INT, CError, CType, FloatType, IntType, RecordType

#: They build nothing, for this reason.
DROPPED = {
    **dict.fromkeys(
        ("printf", "fprintf", "puts", "fputs", "putchar", "fputc", "putc", "fflush", "perror"),
        "'{}' builds no hardware, so nothing is printed",
    ),
    **dict.fromkeys(
        ("__assert_fail", "__assert_rtn", "__assert"),
        "'assert' builds no hardware; gaus-sim checks it when it runs the C",
    ),
    **dict.fromkeys(
        ("abort", "trap", "unreachable"),
        "'{}' builds no hardware, which goes on; gaus-sim checks that the C does not get here",
    ),
}
_ALLOCATORS = ("malloc", "calloc", "realloc", "free", "aligned_alloc", "alloca", "posix_memalign")
_SAME_NAME = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 "
    "floor fma log log10 log1p log2 round sin sinh sqrt tan tanh trunc"
)
_MATH = {name: f"math.{name}" for name in _SAME_NAME.split()} | {
    "fabs": "math.absf",
    "pow": "math.powf",
    "rint": "math.roundeven",
    "nearbyint": "math.roundeven",
    "fmin": "minnumf",
    "fmax": "maxnumf",
    "fmod": "remf",
}
_BIT_COUNTS = {"clz": "math.ctlz", "ctz": "math.cttz", "popcount": "math.ctpop"}
#: How many pointers and numbers each takes.
_SCANS = {"strlen": (1, 0), "strcmp": (2, 0), "strncmp": (2, 1), "memcmp": (2, 1)}
_SPLITS = {"frexp": floats.with_exponent, "modf": floats.with_whole}
_FLOATS = (FloatType(32, 4), FloatType(64, 8))


class CLibrary:
    def __init__(self, builder: PathBuilder, memory: ObjectMemory) -> None:
        self._builder, self._memory = builder, memory

    def call(self, name: str, given: list[Scalar], type_: CType) -> Scalar:
        """Clang has converted the arguments, whether or not a header declares the function."""
        builder, numbers = self._builder, [each for each in given if isinstance(each, SsaValue)]
        pointers = [each for each in given if isinstance(each, Pointer)]
        if name in _ALLOCATORS:
            raise CError(
                f"'{name}' cannot be built, as hardware has no heap; "
                "declare an array of the largest size instead"
            )
        if (name, len(pointers), len(numbers)) in (
            ("memcpy", 2, 1),
            ("memmove", 2, 1),
            ("memset", 1, 2),
        ):
            self._among(pointers, [], partial(self._on_bytes, name, numbers))
            return pointers[0]
        if _SCANS.get(name) == (len(pointers), len(numbers)):
            return builder.resize(
                self._scanned(pointers, numbers, name[0] == "s"), type_name(type_)
            )
        stem = name if name == "modf" else name.removesuffix("f")
        if stem in _SPLITS and (len(pointers), len(numbers)) == (1, 1) and type_ in _FLOATS:
            fraction, rest = _SPLITS[stem](builder, numbers[0])
            self._memory.store(LValue(pointers[0], type_ if stem == "modf" else INT), rest)
            return fraction
        if not pointers and isinstance(type_, IntType | FloatType):
            with suppress(ValueError, IndexError):  # A header has declared it otherwise.
                if found := self._on_numbers(name, numbers, type_):
                    return found
        if name in ("nan", "nanf"):
            return self._builder.constant(math.nan, type_name(type_))
        raise CError(
            f"'{name}' has no body here, so it cannot be built; "
            "write it, or #include the .c file that has it"
        )

    def _on_numbers(self, name: str, given: list[SsaValue], type_: CType) -> SsaValue | None:
        builder, result = self._builder, type_name(type_)
        stem = name if name in _MATH else name.removesuffix("f")
        if name in ("inf", "inff", "huge_val", "huge_valf"):
            return builder.constant(math.inf, result)
        first = given[0]
        if stem in _MATH and all(each.type == result for each in given):
            if stem == "pow" and given[1].number == 2:
                return builder.on_floats("mulf", result, first, first)
            if all(each.number is not None for each in given) and stem not in (
                "ceil",
                "floor",
                "trunc",
            ):
                with suppress(AttributeError, ValueError, OverflowError):
                    return builder.constant(getattr(math, stem)(*(e.number for e in given)), result)
            return builder.on_floats(_MATH[stem], result, *given)
        if stem in ("ldexp", "scalbn") and (first.type, given[1].type) == (result, "i32"):
            return floats.scaled(builder, first, given[1])
        if (stem == "fdim" or name == "hypotf") and first.type == given[1].type == result:
            return (floats.excess if stem == "fdim" else floats.length)(builder, first, given[1])
        if stem in ("lround", "llround", "lrint", "llrint"):
            rounded = builder.on_floats(_MATH[stem.lstrip("l")], first.type, first)
            return builder.on_floats("fptosi", result, rounded)
        if name in ("abs", "labs", "llabs"):
            return builder.select(
                builder.compare("slt", first, 0), builder.binary("muli", first, -1), first
            )
        if name == "expect":
            return first
        if (counted := _BIT_COUNTS.get(name.rstrip("l"))) is not None:
            return builder.resize(builder.floating(counted, first.type, first), result)
        if name in ("bswap16", "bswap32", "bswap64"):
            places = range(0, first.bits, 8)
            parts = (builder.binary("andi", builder.binary("shrui", first, n), 255) for n in places)
            moved = (builder.binary("shli", e, n) for e, n in zip(parts, places[::-1], strict=True))
            return reduce(partial(builder.binary, "ori"), moved)
        if first.type[0] == "f" and (flag := floats.classified(builder, name, first)):
            if name != "isinf_sign":
                return converted(builder, flag, BOOL, type_)
            sign = builder.binary("shrsi", floats.bits(builder, first), first.bits - 1)
            sign = builder.binary("ori", builder.resize(sign, result), 1)
            return builder.select(flag, sign, builder.constant(0, result))
        return None

    def _scanned(self, pointers: list[Pointer], limits: list[SsaValue], is_text: bool) -> SsaValue:
        """The length of one string, or the difference of the first bytes in which two differ."""
        builder, memory, byte = self._builder, self._memory, word(1)

        def bytes_at(index: SsaValue) -> Values:
            def read() -> Values:
                found = (
                    memory.load(LValue(memory.advanced(e, index, byte), byte)) for e in pointers
                )
                return [each for each in found if isinstance(each, SsaValue)]

            ends = (builder.compare("slt", index, builder.offset(e, False)) for e in limits)
            return builder.either(
                next(ends, builder.flag(True)), read, lambda: [builder.constant(0, "i8")] * 2
            )

        def goes_on(index: SsaValue) -> SsaValue:
            found = bytes_at(index)
            if is_text:
                has_more = builder.compare("ne", found[0], 0)
            else:
                has_more = builder.compare("slt", index, builder.offset(limits[0], False))
            return builder.binary("andi", has_more, builder.compare("eq", found[0], found[-1]))

        length = memory.count_while(goes_on)
        if len(pointers) == 1:
            return length
        one, other = (builder.resize(each, "i32", False) for each in bytes_at(length))
        return builder.binary("subi", one, other)

    def _among(
        self, open_: list[Pointer], known: list[Pointer], action: Callable[[list[Pointer]], None]
    ) -> Values:
        """Takes `action` on pointers that each have one tag."""

        def chosen(pointee: Pointee) -> Values:
            return self._among(
                open_[1:], [*known, open_[0]._replace(tag=self._memory.tag(pointee))], action
            )

        if open_:
            return self._memory.dispatch(open_[0], chosen)
        action(known)
        return []

    def _on_bytes(self, name: str, numbers: list[SsaValue], pointers: list[Pointer]) -> None:
        """It moves whole elements where the size is seen to allow that."""
        builder, memory = self._builder, self._memory
        pointees = [memory.pointees(each)[0] for each in pointers]
        types: list[CType] = [
            each.element for each in pointees if isinstance(each.element, RecordType)
        ]
        if not types:
            unit = min(e.unit for e in pointees if e is pointees[0] or e.parts > 1)
            types = [pointees[0].element] * (unit == pointees[0].element.size)
            types += (word(unit >> each) for each in range(unit.bit_length()))
        sized = ((each, self._quotient(numbers[-1], each.size)) for each in types)
        type_, whole = next((each for each in sized if each[1]), (types[0], None))
        if whole is None:
            raise CError(
                f"this '{name}' may end within a struct; write its size as count * sizeof(element)"
            )
        count = builder.offset(whole, False)

        def step(index: SsaValue) -> None:
            places = [LValue(memory.advanced(each, index, type_), type_) for each in pointers]
            if name == "memset":
                memory.fill(places[0], builder.resize(numbers[0], "i8"))
            else:
                memory.copy(*places)

        def run(is_backwards: bool) -> Values:
            last = builder.binary("subi", count, 1, is_exact=True)
            memory.repeat(
                count,
                scalar_count(type_),
                lambda n: step(builder.binary("subi", last, n, True) if is_backwards else n),
            )
            return []

        is_above = builder.flag(False)
        if name == "memmove" and pointees[0][:2] == pointees[1][:2]:
            target, source, _ = memory.comparable(pointers[0], pointers[1])
            is_above = builder.compare("sgt", target.offset, source.offset)
        builder.either(is_above, partial(run, True), partial(run, False))

    def _quotient(self, value: SsaValue, size: int) -> SsaValue | None:
        """Its quotient by `size`, if its ops show that nothing remains."""
        builder, operands = self._builder, value.operands
        if size == 1 or value.number is not None:
            return (
                builder.binary("divui", value, size)
                if size == 1 or not value.unsigned % size
                else None
            )
        if value.name in ("muli", "shli") and (number := operands[1].number) is not None:
            factor = number if value.name == "muli" else 1 << number
            rest = self._quotient(operands[0], size // (shared := math.gcd(factor, size)))
            return rest and builder.binary("muli", rest, factor // shared)
        if value.name in ("muli", "addi", "subi", *EXTENSIONS):
            parts = [self._quotient(each, size) for each in operands]
            if value.name == "muli" and any(parts):
                parts = [parts[0], operands[1]] if parts[0] else [operands[0], parts[1]]
            return builder.rebuilt(value, list(filter(None, parts))) if all(parts) else None
        return None
