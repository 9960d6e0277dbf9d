"""C's objects, and the pointers into them.

An object has one buffer for each path of fields, so an array of structs is a struct of arrays. A
union is an array of words. What is read through another type is cut from the words that hold it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from gaus_hls.frontends.c.paths import NoPathError, PathBuilder, Values
from gaus_hls.frontends.c.ssa import OFFSET, TAG, Buffer, SsaValue
from gaus_hls.frontends.c.syntax import (
    ArrayType,
    CError,
    CFunction,
    CType,
    CVariable,
    FloatType,
    IntType,
    OpaqueType,
    PointerType,
    RecordField,
    RecordType,
    innermost,
)

MAX_BYTES = 1 << 30  # of an object, so that an offset fits in 32 bits
_MAX_UNROLLED = 16  # words that are copied or filled without a loop
UNKNOWN_OBJECT = (
    "it is not known which object this pointer points into; "
    "derive it from an array, from a variable's address or from a parameter"
)
_Fields = tuple[RecordField, ...]


@dataclass(eq=False)
class CObject:
    """A variable in one chain of calls, or what a parameter of the top function points into."""

    variable: CVariable
    type: CType
    #: A pointer has two: its tag and its offset.
    buffers: dict[_Fields, list[Buffer]] = field(default_factory=dict)
    #: Whether a pointer to it has been moved.
    is_indexed: bool = False

    def __iter__(self) -> Iterator[Buffer]:
        return (each for buffers in self.buffers.values() for each in buffers)


class Pointee(NamedTuple):
    """What a tag stands for. An offset counts `parts` for each `element`."""

    owner: CObject | CFunction
    fields: _Fields
    element: CType
    parts: int = 1

    @property
    def unit(self) -> int:
        return max(self.element.size // self.parts, 1)


class Pointer(NamedTuple):
    tag: SsaValue
    offset: SsaValue


class Hint(NamedTuple):
    """The offset holds `stride` · `subscript`, which C promises to be below `length`."""

    stride: int
    length: int
    subscript: SsaValue


class LValue(NamedTuple):
    pointer: Pointer
    type: CType
    hints: tuple[Hint, ...] = ()
    #: Of a bit-field that is cut from a word: its lowest bit.
    shift: int = 0


Scalar = SsaValue | Pointer


def type_name(type_: CType) -> str:
    if isinstance(type_, IntType | FloatType):
        return f"{'i' if isinstance(type_, IntType) else 'f'}{type_.bits}"
    name = "a pointer" if isinstance(type_, PointerType) else f"'{getattr(type_, 'name', '[]')}'"
    raise CError(f"{name} is not built here; use an integer, float or double")


def word(size: int) -> IntType:
    return IntType(8 * size, False, size)


def _stored(type_: CType) -> tuple[CType, tuple[int | None, ...]]:
    """The elements of an object of that type, and their shape."""
    if isinstance(type_, ArrayType):
        element, shape = _stored(type_.element)
        return element, (type_.length, *shape)
    if isinstance(type_, RecordType) and type_.is_union:
        count = type_.size // type_.alignment
        return word(type_.alignment), (count,) * (count > 1)
    return type_, ()


def scalar_count(type_: CType) -> int:
    element, shape = _stored(type_)
    fields = element.fields if isinstance(element, RecordType) else None
    each = 1 if fields is None else sum(scalar_count(part.type) for part in fields)
    return each * math.prod(size or 0 for size in shape)


class ObjectMemory:
    def __init__(self, builder: PathBuilder) -> None:
        self._builder = builder
        self._pointees: list[Pointee] = []
        self._tags: dict[Pointee, SsaValue] = {}
        self.null = Pointer(builder.constant(0, TAG), builder.constant(0, OFFSET))
        #: The objects whose first words are being set.
        self.loading: set[CObject] = set()
        #: Whether something that was taken for granted has proved wrong.
        self.is_stale = False
        self._read_tags: set[Buffer] = set()

    def create(self, variable: CVariable, type_: CType, is_port: bool = False) -> CObject:
        made = CObject(variable, type_)

        def add(type_: CType, fields: _Fields, outer: tuple[int | None, ...]) -> None:
            element, shape = _stored(type_)
            shape = (*outer, *shape)
            if isinstance(element, RecordType):
                for each in element.fields:
                    add(each.type, (*fields, each), shape)
                return
            name = "_".join(filter(None, (variable.name, *(each.name for each in fields))))
            if None in shape[is_port:]:
                message = f"the size of '{name}' is not a constant; give it its largest size"
                raise CError(message, variable.position)
            if math.prod(filter(None, shape)) * element.size > MAX_BYTES:
                raise CError(f"'{name}' is too large: the limit is 1 GiB", variable.position)
            is_pointer = isinstance(element, PointerType) and not is_port
            if is_port and isinstance(element, PointerType | OpaqueType):
                message = (
                    f"'{name}' cannot be a port: {UNKNOWN_OBJECT.partition(';')[0]}"
                    if isinstance(element, PointerType)
                    else f"'{name}' cannot be a port, as it holds '{element.name}'"
                )
                raise CError(f"{message}; pass arrays of numbers or structs", variable.position)
            is_register = not shape if is_port else set(shape) <= {1}
            made.buffers[fields] = [
                Buffer(
                    name,
                    each,
                    shape,
                    variable.position,
                    "port" if is_port else "local",
                    is_register,
                )
                for each in ((TAG, OFFSET) if is_pointer else (type_name(element),))
            ]

        add(type_, (), ())
        return made

    def whole(self, owner: CObject) -> LValue:
        pointee = Pointee(owner, (), _stored(owner.type)[0])
        return LValue(Pointer(self.tag(pointee), self.null.offset), owner.type)

    def tag(self, pointee: Pointee) -> SsaValue:
        if pointee not in self._tags:
            self._pointees.append(pointee)
            if len(self._pointees) >> 15:
                raise CError("with its calls inlined, this program has over 32,767 variables")
            self._tags[pointee] = self._builder.constant(len(self._pointees), TAG)
        return self._tags[pointee]

    def pointees(self, pointer: Pointer) -> list[Pointee]:
        return [self._pointees[each - 1] for each in sorted(pointer.tag.choices) if each]

    def dispatch(
        self, pointer: Pointer, action: Callable[[Pointee], Values], types: tuple[str, ...] = ()
    ) -> Values:
        """Takes `action` for whatever the pointer points into. `types` are those of its values."""
        builder = self._builder

        def among(pointees: list[Pointee]) -> Values:
            if len(pointees) == 1:
                return action(pointees[0])
            test = builder.compare("eq", pointer.tag, self.tag(pointees[0]))
            return builder.either(test, partial(action, pointees[0]), partial(among, pointees[1:]))

        if found := self.pointees(pointer):
            return among(found)
        builder.add("refusal", detail=UNKNOWN_OBJECT)  # A later iteration may yet set it.
        return [builder.constant(0, each) for each in types]

    def _mapped(
        self, pointer: Pointer, image: Callable[[Pointee], tuple[Pointee, SsaValue]]
    ) -> Pointer:
        builder, found = self._builder, pointer
        images = {each: image(each) for each in self.pointees(pointer)}
        keeps_tag = all(old == new for old, (new, _) in images.items())
        for number, (old, (new, offset)) in enumerate(images.items()):
            test = builder.compare("eq", pointer.tag, self.tag(old))
            if not number:
                found = Pointer(
                    self.null.tag if 0 in pointer.tag.choices else self.tag(new), offset
                )
            tag = pointer.tag if keeps_tag else builder.select(test, self.tag(new), found.tag)
            found = Pointer(tag, builder.select(test, offset, found.offset))
        return found

    def _finer(self, pointee: Pointee, offset: SsaValue, size: int) -> tuple[Pointee, SsaValue]:
        """With an offset whose unit divides `size` bytes."""
        if (factor := pointee.unit // math.gcd(pointee.unit, size)) == 1:
            return pointee, offset
        if not isinstance(pointee.element, IntType | FloatType):
            raise _mistyped(pointee)
        finer = pointee._replace(parts=pointee.parts * factor)
        return finer, self._builder.binary("muli", offset, factor, is_exact=True)

    def cast(self, pointer: Pointer, type_: CType) -> Pointer:
        """So that a pointer which a loop moves has the same tag before and in it."""

        def image(pointee: Pointee) -> tuple[Pointee, SsaValue]:
            is_plain = all(
                isinstance(e, IntType | FloatType) for e in (pointee.element, innermost(type_))
            )
            return (
                self._finer(pointee, pointer.offset, innermost(type_).size)
                if is_plain
                else (pointee, pointer.offset)
            )

        return self._mapped(pointer, image)

    def moved(self, pointer: Pointer, index: SsaValue, size: int) -> Pointer:
        builder = self._builder

        def image(pointee: Pointee) -> tuple[Pointee, SsaValue]:
            pointee, offset = self._finer(pointee, pointer.offset, size)
            step = builder.binary("muli", index, size // pointee.unit, is_exact=True)
            return pointee, builder.binary("addi", offset, step, is_exact=True)

        return pointer if index.number == 0 else self._mapped(pointer, image)

    def advanced(self, pointer: Pointer, index: SsaValue, type_: CType) -> Pointer:
        """C's pointer arithmetic, which may take it to another element of a parameter."""
        for each in self.pointees(pointer) if index.number != 0 else ():
            if isinstance(each.owner, CObject) and not each.fields:
                each.owner.is_indexed = True
        return self.moved(pointer, index, type_.size)

    def element(self, array: LValue, index: SsaValue) -> LValue:
        assert isinstance(array.type, ArrayType)
        type_, hints = array.type.element, array.hints
        if array.type.length:
            hints += (Hint(type_.size // max(_stored(type_)[0].size, 1), array.type.length, index),)
        return LValue(self.moved(array.pointer, index, type_.size), type_, hints)

    def member(self, record: LValue, part: RecordField) -> LValue:
        builder, offset = self._builder, record.pointer.offset
        element, shape = _stored(part.type)
        count, size = math.prod(size or 0 for size in shape), element.size
        shift = part.offset % (8 * size) if part.is_bit_field else 0

        def image(pointee: Pointee) -> tuple[Pointee, SsaValue]:
            if pointee.element is record.type:
                inner = Pointee(pointee.owner, (*pointee.fields, part), element)
                return inner, builder.binary("muli", offset, count, is_exact=True)
            start = (part.offset - shift) // 8
            is_split = shift + getattr(element, "bits", 0) > 8 * size or (
                start % size and pointee.element.size > 1 and not isinstance(element, RecordType)
            )
            if is_split or not isinstance(pointee.element, IntType | FloatType):
                raise _mistyped(pointee)
            pointee, finer = self._finer(pointee, offset, math.gcd(start, size))
            return pointee, builder.binary("addi", finer, start // pointee.unit, is_exact=True)

        is_plain = all(each.element is record.type for each in self.pointees(record.pointer))
        hints = tuple(
            each._replace(stride=each.stride * count) for each in record.hints if is_plain
        )
        return LValue(self._mapped(record.pointer, image), part.type, hints, shift)

    def comparable(
        self, one: Pointer, other: Pointer, size: int = 0
    ) -> tuple[Pointer, Pointer, int]:
        """The two with offsets in one unit, which also divides `size`, and the bytes of that."""
        every = [*self.pointees(one), *self.pointees(other)]
        for first in self.pointees(one):
            for second in (each for each in self.pointees(other) if each.owner is first.owner):
                is_nested = all(a is b for a, b in zip(first.fields, second.fields, strict=False))
                if first.fields != second.fields and (size or is_nested):
                    raise CError(
                        "these point into different members of a struct; compare subscripts"
                    )
        unit = math.gcd(size, *(each.unit for each in every))
        if size or any(each.parts > 1 for each in every):
            one, other = (
                self._mapped(e, partial(self._finer, offset=e.offset, size=unit))
                for e in (one, other)
            )
        return one, other, unit

    def load(self, place: LValue) -> Scalar:
        is_pointer = isinstance(place.type, PointerType)
        types = (TAG, OFFSET) if is_pointer else (type_name(place.type),)
        found = self.dispatch(place.pointer, partial(self._access, place, None), types)
        return Pointer(*found) if is_pointer else found[0]

    def store(self, place: LValue, value: Scalar) -> None:
        values = value if isinstance(value, Pointer) else [value]
        self.dispatch(place.pointer, partial(self._access, place, values))

    def _access(self, place: LValue, values: Values | None, pointee: Pointee) -> Values:
        builder, held, type_ = self._builder, pointee.element, place.type
        is_pointer = isinstance(type_, PointerType)
        if not isinstance(pointee.owner, CObject) or pointee.fields not in pointee.owner.buffers:
            raise _mistyped(pointee)
        if is_pointer != isinstance(held, PointerType):
            raise _mistyped(pointee)
        owner, offset = pointee.owner, place.pointer.offset
        buffers = owner.buffers[pointee.fields]
        is_same = is_pointer or (type_name(held)[1:], held.size) == (
            type_name(type_)[1:],
            type_.size,
        )
        if is_same and pointee.parts == 1:
            if values is None:
                found = [self._read(owner, each, offset, place.hints) for each in buffers]
                return found if is_pointer else [builder.bitcast(found[0], type_name(type_))]
            for buffer, value in zip(buffers, values, strict=True):
                self._write(owner, buffer, offset, place.hints, builder.bitcast(value, buffer.type))
            return []
        # The words that hold it, as one little-endian number.
        count, bits = max(type_.size // held.size, 1), 8 * held.size
        owner.is_indexed |= not pointee.fields and (count > 1 or offset.number != 0)
        wide, own = f"i{bits * count}", f"i{type_name(type_)[1:]}"
        first = builder.binary("shrsi", offset, pointee.parts.bit_length() - 1, is_exact=True)
        offsets = [builder.binary("addi", first, each, is_exact=True) for each in range(count)]
        within = builder.binary("andi", offset, pointee.parts - 1 if type_.size < held.size else 0)
        shift = builder.binary(
            "addi", builder.binary("muli", within, 8 * pointee.unit), place.shift
        )
        shift, number = builder.resize(shift, wide, False), builder.constant(0, wide)
        for at, each in enumerate(offsets if values is None or own != wide else ()):
            part = builder.bitcast(
                self._read(owner, buffers[0], each, ()), f"i{buffers[0].type[1:]}"
            )
            part = builder.binary("shli", builder.resize(part, wide, False), at * bits)
            number = builder.binary("ori", number, part)
        if values is None:
            return [
                builder.bitcast(
                    builder.resize(builder.binary("shrui", number, shift), own), type_name(type_)
                )
            ]
        if own != wide and not buffers[0].is_register and buffers[0].kind == "local":
            buffers[0].kind = "global"  # The rest of the word is read, so it needs a first value.
        mask, new = (
            builder.binary("shli", builder.resize(each, wide, False), shift)
            for each in (builder.constant(-1, own), builder.bitcast(values[0], own))
        )
        number = builder.binary("ori", builder.binary("andi", number, builder.negated(mask)), new)
        for at, each in enumerate(offsets):
            part = builder.resize(
                builder.binary("shrui", number, at * bits), f"i{buffers[0].type[1:]}"
            )
            self._write(owner, buffers[0], each, (), builder.bitcast(part, buffers[0].type))
        return []

    def _read(
        self, owner: CObject, buffer: Buffer, offset: SsaValue, hints: tuple[Hint, ...]
    ) -> SsaValue:
        builder = self._builder
        zero = builder.constant(0, buffer.type)
        if not owner.variable.is_defined:
            message = (
                f"'{owner.variable.name}' is defined elsewhere; "
                "define it here, or pass it as a parameter"
            )
            builder.add("refusal", detail=message)
            return zero
        self._read_tags.add(buffer)
        if buffer.is_register and owner not in self.loading:
            self._check_offset(buffer, offset)
            return builder.read(buffer) or zero
        if (
            offset.number is not None
            and buffer.is_constant
            and 0 <= offset.number < math.prod(filter(None, buffer.shape))
        ):
            return buffer.contents.get(offset.number, zero)
        found = builder.add(
            "load", offset, *(e.subscript for e in hints), detail=hints, buffer=buffer
        ).add_result(buffer.type)
        found.choices = buffer.choices
        return found

    def _write(
        self,
        owner: CObject,
        buffer: Buffer,
        offset: SsaValue,
        hints: tuple[Hint, ...],
        value: SsaValue,
    ) -> None:
        builder = self._builder
        if owner in self.loading:
            if value.number is None:
                raise CError(f"the first value of '{buffer.name}' is not a constant")
            buffer.contents[offset.number] = value
        elif not owner.variable.is_defined:
            self._read(owner, buffer, offset, hints)
        elif buffer.is_constant:
            self.is_stale = True
            for each in owner:
                each.is_constant, each.kind = (
                    False,
                    "global" if owner.variable.is_static else "local",
                )
        if buffer.is_register and owner not in self.loading:
            self._check_offset(buffer, offset)
            builder.path.cells[buffer] = value
        else:
            self.note_stored(buffer, value)
            if owner not in self.loading:
                builder.add(
                    "store",
                    value,
                    offset,
                    *(e.subscript for e in hints),
                    detail=hints,
                    buffer=buffer,
                )

    def note_stored(self, buffer: Buffer, value: SsaValue) -> None:
        if not value.choices <= buffer.choices:
            buffer.choices |= value.choices
            self.is_stale |= buffer in self._read_tags

    def _check_offset(self, buffer: Buffer, offset: SsaValue) -> None:
        if offset.number:
            message = (
                f"this pointer has left '{buffer.name}'; keep it within one variable or member"
            )
            self._builder.add("refusal", detail=message)

    def repeat(self, count: SsaValue, words: int, action: Callable[[SsaValue], None]) -> None:
        """Takes `action`, which touches so many words, for each number below `count`."""
        builder = self._builder
        if count.number is not None and (count.number * words <= _MAX_UNROLLED or count.number < 2):
            for number in range(count.number):
                action(builder.constant(number, OFFSET))
            return
        self.count_while(lambda index: builder.compare("slt", index, count), action)

    def count_while(
        self, test: Callable[[SsaValue], SsaValue], action: Callable[[SsaValue], None] | None = None
    ) -> SsaValue:
        """The first number that fails `test`. It takes `action` for each one before."""
        builder = self._builder
        counter, header, end = Buffer("", OFFSET, (), builder.position), object(), object()

        def body() -> None:
            index = builder.path.cells[counter]
            inside, outside = builder.fork(test(index))
            if outside:
                builder.jump(end, outside)
            if inside:
                builder.resume(inside)
                if action:
                    action(index)
                builder.path.cells[counter] = builder.binary("addi", index, 1, is_exact=True)
                builder.jump(header)

        builder.path.cells[counter] = self.null.offset
        builder.loop(header, body, [counter])
        if not builder.arrive(end):
            raise NoPathError
        return builder.path.cells.pop(counter)

    def each_scalar(self, action: Callable[..., None], *places: LValue) -> None:
        """Takes `action` on the scalars that correspond in objects of one type."""
        type_ = places[0].type
        if isinstance(type_, RecordType) and type_.is_union:
            type_ = ArrayType(word(type_.alignment), type_.size // type_.alignment)
            places = tuple(LValue(each.pointer, type_) for each in places)
        if isinstance(type_, ArrayType):
            count = self._builder.constant(type_.length or 0, OFFSET)
            self.repeat(
                count,
                scalar_count(type_.element),
                lambda n: self.each_scalar(action, *(self.element(e, n) for e in places)),
            )
        elif isinstance(type_, RecordType):
            for part in type_.fields:
                self.each_scalar(action, *(self.member(each, part) for each in places))
        else:
            action(*places)

    def copy(self, target: LValue, source: LValue) -> None:
        self.each_scalar(lambda to, origin: self.store(to, self.load(origin)), target, source)

    def fill(self, target: LValue, byte: SsaValue) -> None:
        builder = self._builder

        def fill(place: LValue) -> None:
            if isinstance(place.type, PointerType):
                self.store(place, self.null)
                return
            number = builder.resize(byte, f"i{8 * place.type.size}", False)
            for shift in (8 << each for each in range(place.type.size.bit_length() - 1)):
                number = builder.binary("ori", number, builder.binary("shli", number, shift))
            number = builder.resize(
                builder.binary("shrui", number, place.shift),
                f"i{(name := type_name(place.type))[1:]}",
            )
            self.store(place, builder.bitcast(number, name))

        self.each_scalar(fill, target)


def _mistyped(pointee: Pointee) -> CError:
    owner = pointee.owner
    name = owner.variable.name if isinstance(owner, CObject) else owner.name
    return CError(
        f"'{name}' cannot be accessed through a pointer of this type; "
        "name its members, or keep the data in an array of integers"
    )
