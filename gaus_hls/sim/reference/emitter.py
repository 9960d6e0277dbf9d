"""Writes LLVM IR as text. Every address is an i64."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gaus_hls.sim.reference.runtime import Runtime
from gaus_pass.mlir.bindings import Operation


@dataclass(slots=True)
class Var:
    """An SSA value. Its operators emit instructions."""

    code: LlvmFunction
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def width(self) -> int:
        return int(self.type[1:])

    def like(self, other: Var | float) -> Var:
        return other if isinstance(other, Var) else self.code.constant(other, self.type)

    def op(self, opcode: str, other: Var | float) -> Var:
        return self.code.emit(self.type, f"{opcode} {self}, {self.like(other).name}")

    def test(self, predicate: str, other: Var | float) -> Var:
        opcode = "fcmp" if self.type == "double" else "icmp"
        return self.code.emit("i1", f"{opcode} {predicate} {self}, {self.like(other).name}")

    def pick(self, predicate: str, other: Var | float) -> Var:
        """Itself if the comparison holds, or else the other."""
        return self.test(predicate, other).select(self, other)

    def select(self, then: Var, otherwise: Var | float) -> Var:
        return self.code.emit(then.type, f"select {self}, {then}, {then.like(otherwise)}")

    def cast(self, opcode: str, kind: str) -> Var:
        return self.code.emit(kind, f"{opcode} {self} to {kind}")

    def resize(self, width: int, extension: str = "zext") -> Var:
        opcode = extension if width > self.width else "trunc"
        return self if width == self.width else self.cast(opcode, f"i{width}")

    def __add__(self, other: Var | int) -> Var:
        return self.op("add", other)

    def __sub__(self, other: Var | int) -> Var:
        return self.op("sub", other)

    def __mul__(self, other: Var | int) -> Var:
        return self.op("mul", other)

    def __and__(self, other: Var | int) -> Var:
        return self.op("and", other)

    def __or__(self, other: Var | int) -> Var:
        return self.op("or", other)

    def __xor__(self, other: Var | int) -> Var:
        return self.op("xor", other)

    def __neg__(self) -> Var:
        return self.like(0) - self

    def __invert__(self) -> Var:
        return self ^ -1

    def load(self, width: int = 64, size: int = 8) -> Var:
        """The `width` bits in the `size` bytes at this address."""
        kind = f"i{8 * size}"
        loaded = self.code.emit(kind, f"load {kind}, {self.cast('inttoptr', 'ptr')}, align 1")
        return loaded.resize(width)

    def store(self, word: Var | int, size: int = 8) -> None:
        wide = self.like(word).resize(8 * size)
        self.code.lines.append(f"store {wide}, {self.cast('inttoptr', 'ptr')}, align 1")


class LlvmFunction:
    """One function. It takes the address of a frame, and returns whether it ran to its end."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.name = runtime, f"@function{next(runtime.numbers)}"
        self.lines: list[str] = []
        self.frame = Var(self, "i64", "%frame")
        self._entry = ["%ended = alloca i64", "store i64 0, ptr %ended"]
        self._owned: list[Var] = []

    def constant(self, number: Var | float, kind: str = "i64") -> Var:
        if isinstance(number, Var):
            return number
        if kind == "double":
            return Var(self, kind, "0x" + struct.pack(">d", number).hex())
        half = 1 << int(kind[1:]) - 1
        return Var(self, kind, str((int(number) + half) % (2 * half) - half))

    def emit(self, kind: str, instruction: str) -> Var:
        made = Var(self, kind, f"%v{next(self.runtime.numbers)}")
        self.lines.append(f"{made.name} = {instruction}")
        return made

    def call(self, kind: str, name: str, *operands: Var) -> Var:
        """Calls an intrinsic or the C library."""
        self.runtime.text[name] = f"declare {kind} @{name}({', '.join(e.type for e in operands)})"
        return self.emit(kind, f"call {kind} @{name}({', '.join(map(str, operands))})")

    def call_back(self, service: Callable[..., int], *operands: Var | int) -> Var:
        """Calls a function of Python's on integers."""
        given = self.array([self.constant(each) for each in operands])
        target = self.constant(self.runtime.service(service, len(operands)))
        return self.emit("i64", f"call i64 {target.cast('inttoptr', 'ptr').name}({given})")

    def fill(self, address: Var, byte: int, size: Var) -> None:
        self.call("i64", "memset", address, self.constant(byte, "i32"), size)

    def reserve(self, size: int) -> Var:
        """The address of that many bytes on the stack."""
        name = f"%v{next(self.runtime.numbers)}"
        self._entry.append(f"{name} = alloca [{max(size, 1)} x i8], align 8")
        return Var(self, "ptr", name).cast("ptrtoint", "i64")

    def array(self, words: list[Var]) -> Var:
        address = self.reserve(8 * len(words))
        for position, word in enumerate(words):
            (address + 8 * position).store(word)
        return address

    def owned(self) -> Var:
        """The address of a pointer that is null at first, and is freed on return."""
        lines, self.lines = self.lines, self._entry
        self._owned.append(self.array([self.constant(0)]))
        self.lines = lines
        return self._owned[-1]

    def label(self) -> str:
        return f"b{next(self.runtime.numbers)}"

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def jump(self, label: str) -> None:
        self.lines.append(f"br label %{label}")

    def leave_unless(self, condition: Var, label: str) -> None:
        self.lines.append(f"br {condition}, label %{(rest := self.label())}, label %{label}")
        self.start(rest)

    @contextmanager
    def when(self, condition: Var) -> Iterator[None]:
        self.leave_unless(condition, end := self.label())
        yield
        self.jump(end)
        self.start(end)

    @contextmanager
    def loop(self) -> Iterator[str]:
        """Repeats its body until that leaves for the label."""
        head, end = self.label(), self.label()
        self.jump(head)
        self.start(head)
        yield end
        self.jump(head)
        self.start(end)

    @contextmanager
    def counting(self, lower: Var, upper: Var, step: Var, less: str = "slt") -> Iterator[Var]:
        size = max(-(-lower.width // 8), 8)
        (counter := self.reserve(size)).store(lower, size)
        with self.when(lower.test(less, upper)), self.loop() as end:
            yield (now := counter.load(lower.width, size))
            self.leave_unless((upper - now).test("ugt", step), end)  # The sum may overflow.
            counter.store(now + step, size)

    def require(self, condition: Var, op: Operation, message: str, *shown: Var) -> None:
        """Unless the condition holds, the run ends with `message`, formatted with `shown`."""
        with self.when(~condition):
            self.call_back(self.runtime.fail, self.runtime.site(op, message), *shown)
            self.leave_unless(self.constant(0, "i1"), "exit")

    def finish(self) -> None:
        self.lines.append("store i64 1, ptr %ended")
        self.jump("exit")
        self.start("exit")
        for pointer in self._owned:
            self.call("i64", "free", pointer.load())
        status = self.emit("i64", "load i64, ptr %ended")
        lines = [f"define i64 {self.name}(i64 %frame) {{", *self._entry, *self.lines]
        self.runtime.text[self.name] = "\n".join([*lines, f"ret {status}", "}"])
