"""Takes some ops out of a function, so that they can be rewritten and scheduled on their own."""

from collections.abc import Hashable, Sequence

from dialect_adapters.software.analysis.aliases import storages_of
from dialect_adapters.software.directives.meanings import Directives
from dialect_adapters.software.directives.memories import MEMORY_ATTRIBUTES
from dialect_adapters.software.directives.spellings import SPELLINGS
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, Value, captured, clone, uses
from gaus_hls.transforms.editing import Builder, Draft, without
from gaus_pass.mlir.bindings import Attribute


class Part:
    """`ops` lie side by side at the top of `whole`. `alone` is a function of just them."""

    def __init__(self, whole: Draft, ops: Sequence[Op]) -> None:
        self._whole, self._ops = whole, ops
        needed = [value for value in captured(ops) if value not in whole.body.arguments]
        copied = [
            op for v in needed if (op := v.producer) and op.kind in (Kind.CONSTANT, Kind.GLOBAL)
        ]
        passed = [value for value in needed if value.producer not in copied]
        # A library names a memory by the position of its argument, so those keep theirs.
        self._inputs = [*whole.body.arguments, *passed]
        has_results = any(op.results for op in ops)
        used = {
            *uses(op for op in whole.body.ops if has_results and op not in ops),
            *whole.body.yields,
        }
        self._outputs = [value for op in ops for value in op.results if value in used]
        images = {value: value.like() for value in self._inputs}
        names: dict[Hashable, str] = {}
        for value in (each for each in passed if each.is_memory):
            prefix = f"%outer{len(whole.body.arguments)}."
            images[value].storages = frozenset(
                names.setdefault(each, f"{prefix}{len(names)}") if isinstance(each, Value) else each
                for each in storages_of(value)
            )
        body = Block(list(images.values()), clone([*copied, *ops], images))
        body.yields = [images[value] for value in self._outputs]
        of_function = (each.attribute for each in SPELLINGS if each.holder == "function")
        self.alone = whole.with_body(
            body,
            attributes=without(whole.attributes, *of_function),
            argument_attributes=[*whole.argument_attributes, *map(_memory_attributes, passed)],
            directives=Directives(),
            is_dataflow=False,
            history=(),
            steps=(),
        )

    def put_back(self, rewritten: Draft) -> None:
        """Changes the whole function in place."""
        images = dict(zip(rewritten.body.arguments, self._inputs, strict=True))
        builder, ops = Builder(rewritten.location), self._whole.body.ops
        builder.ops = clone(rewritten.body.ops, images)
        builder.alias(self._outputs, [images[value] for value in rewritten.body.yields])
        position = ops.index(self._ops[0])
        ops[position : position + len(self._ops)] = builder.ops
        self._whole.history += rewritten.history


def _memory_attributes(value: Value) -> dict[str, Attribute]:
    op = value.producer
    stated = op.attributes if op and value.is_memref and not op.verbatim else {}
    return {name: text for name, text in stated.items() if name in MEMORY_ATTRIBUTES}
