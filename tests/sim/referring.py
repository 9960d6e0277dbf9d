"""Runs the text of a kernel in the reference alone."""

import numpy as np

from gaus_hls.sim.reference.native import NativeReference
from gaus_pass.mlir import bindings, ir
from gaus_pass.mlir.ir.source import Source


def outcomes(text, calls, **facts):
    """Those of the last function. `calls` may be a function of its parameters."""
    context = bindings.circt_context(text.encode())
    context.allow_unregistered_dialects = True
    with bindings.entered(context):
        module = Source("-", text.encode()).parse(context)
        reference = NativeReference(ir.children(module.operation)[-1], **facts)
        return reference.run(calls(reference.parameters) if callable(calls) else calls)


def outputs(text, *arguments, **facts):
    [outcome] = outcomes(text, [list(map(np.asarray, arguments))], **facts)
    return {name: words.tolist() for name, words in outcome.outputs.items()}


def elementwise(ops, kinds, count):
    """A loop over the words %x, %y and %z that stores the %r of each op, given with its type."""
    inputs = [f"memref<{count}x{kind}>" for kind in kinds]
    made = [f"memref<{count}x{kind}>" for _, kind in ops]
    lines = [f"%{'xyz'[n]} = affine.load %a{n}[%i] : {each}" for n, each in enumerate(inputs)]
    for n, (op, _) in enumerate(ops):
        lines.append(op.replace("%r", f"%r{n}_").replace("%t", f"%t{n}_"))
        lines.append(f"affine.store %r{n}_, %a{len(inputs) + n}[%i] : {made[n]}")
    arguments = ", ".join(f"%a{n}: {each}" for n, each in enumerate(inputs + made))
    body = "\n".join(lines)
    return f"func.func @f({arguments}) {{\naffine.for %i = 0 to {count} {{\n{body}\n}}\nreturn\n}}"


def applied(ops, kinds, *columns):
    """The results of each op on these operands."""
    text, count = elementwise(ops, kinds, len(columns[0])), len(columns[0])
    [outcome] = outcomes(text, [[*columns, *[np.zeros(count, int)] * len(ops)]])
    return list(outcome.outputs.values())[len(columns) :]
