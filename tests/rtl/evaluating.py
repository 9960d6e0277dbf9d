"""Compiles combinational logic to native code, which takes a million inputs in under a second."""

import ctypes
from functools import reduce

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from gaus_hls.rtl.pipelining import in_order

_WORD = ir.IntType(64)
_PREDICATES = {"eq": "==", "ne": "!=", "ult": "<", "slt": "<"}
_BINARY = {"and": "and_", "or": "or_"}


def compiled(inputs, output):
    """A function from arrays of words, one for each input, to those of the output."""
    module = ir.Module()
    kind = ir.FunctionType(ir.VoidType(), [_WORD, *[_WORD.as_pointer()] * (len(inputs) + 1)])
    function = ir.Function(module, kind, "logic")
    count, *arrays = function.args
    entry, loop, end = (function.append_basic_block() for _ in range(3))
    ir.IRBuilder(entry).branch(loop)
    code = ir.IRBuilder(loop)
    n = code.phi(_WORD)
    *sources, target = (code.gep(each, [n]) for each in arrays)
    values = {
        signal: code.trunc(code.load(source), ir.IntType(signal.width))
        for signal, source in zip(inputs, sources, strict=True)
    }
    for node in in_order([output]):
        if node not in values:
            given = [
                values.get(each) or ir.IntType(each.width)(each.number) for each in node.inputs
            ]
            values[node] = _node(code, node, given)
    code.store(code.zext(values[output], _WORD), target)
    following = code.add(n, _WORD(1))
    n.add_incoming(_WORD(0), entry)
    n.add_incoming(following, loop)
    code.cbranch(code.icmp_unsigned("<", following, count), loop, end)
    ir.IRBuilder(end).ret_void()

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(str(module)), machine)
    engine.finalize_object()

    def run(*words):
        call = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * len(arrays))
        given = [np.ascontiguousarray(each, np.uint64) for each in words]
        found = np.empty_like(given[0])
        call(engine.get_function_address("logic"))(
            found.size, *(each.ctypes.data for each in (*given, found))
        )
        return found

    return run


def _node(code, node, given):
    kind, first = ir.IntType(node.width), given[0]
    match node.op:
        case "extract":
            return code.trunc(code.lshr(first, first.type(node.parameter)), kind)
        case "replicate":
            return code.sext(first, kind)
        case "concat":

            def joined(high, low):
                return code.or_(code.shl(high, kind(low.type.width)), code.zext(low, kind))

            return reduce(joined, given[1:], code.zext(first, kind))
        case "icmp":
            test = code.icmp_signed if node.parameter == "slt" else code.icmp_unsigned
            return test(_PREDICATES[node.parameter], *given)
        case "mux":
            return code.select(*given)
        case "table":
            words = ir.Constant.literal_array([kind(each) for each in node.parameter])
            rom = ir.GlobalVariable(code.module, words.type, code.module.get_unique_name("rom"))
            rom.initializer = words
            return code.load(code.gep(rom, [_WORD(0), code.zext(first, _WORD)]))
    return getattr(code, _BINARY.get(node.op, node.op))(*given)
