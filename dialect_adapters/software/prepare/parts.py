"""Takes some ops out of a function, so that they can be rewritten and scheduled on their own."""

from collections.abc import Sequence
from dataclasses import replace

from dialect_adapters.software.directives.meanings import Directives
from dialect_adapters.software.directives.memories import MEMORY_ATTRIBUTES
from dialect_adapters.software.directives.spellings import SPELLINGS
from dialect_adapters.software.prepare.building import CONSTANT, Builder, without
from dialect_adapters.software.prepare.program import (
    Block,
    Function,
    Op,
    Value,
    captured,
    clone,
    uses,
)


class Part:
    """`ops` lie side by side at the top of `whole`. `alone` is a function of just them."""

    def __init__(self, whole: Function, ops: Sequence[Op]) -> None:
        self._whole, self._ops = whole, ops
        needed = [value for value in captured(ops) if value not in whole.body.arguments]
        copied = [
            op for v in needed if (op := v.producer) and op.name in (CONSTANT, "memref.get_global")
        ]
        passed = [value for value in needed if value.producer not in copied]
        # A library names a memory by the position of its argument, so those keep theirs.
        self._inputs = [*whole.body.arguments, *passed]
        used = {*uses(op for op in whole.body.ops if op not in ops), *whole.body.yields}
        self._outputs = [value for op in ops for value in op.results if value in used]
        images = {value: value.like() for value in self._inputs}
        body = Block(list(images.values()), clone([*copied, *ops], images))
        body.yields = [images[value] for value in self._outputs]
        of_function = (each.attribute for each in SPELLINGS if each.holder == "function")
        self.alone = replace(
            whole,
            name=f"{whole.name} (a part)",
            body=body,
            attributes=without(whole.attributes, *of_function),
            argument_attributes=[*whole.argument_attributes, *map(_memory_attributes, passed)],
            directives=Directives(),
            is_dataflow=False,
            history=(),
        )

    def put_back(self, rewritten: Function) -> None:
        """Changes the whole function in place."""
        images = dict(zip(rewritten.body.arguments, self._inputs, strict=True))
        builder, ops = Builder(rewritten.location), self._whole.body.ops
        builder.ops = clone(rewritten.body.ops, images)
        builder.copy(self._outputs, [images[value] for value in rewritten.body.yields])
        position = ops.index(self._ops[0])
        ops[position : position + len(self._ops)] = builder.ops
        self._whole.history += rewritten.history


def _memory_attributes(value: Value) -> dict[str, str]:
    stated = value.producer.attributes if value.producer and value.buffer else {}
    return {name: text for name, text in stated.items() if name in MEMORY_ATTRIBUTES}
