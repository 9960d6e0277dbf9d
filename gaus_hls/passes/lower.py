"""`gaus-lower`: replaces each scheduled kernel by an `hw.module` that keeps its schedule."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from dialect_adapters.hardware.module import ModuleAdapter
from dialect_adapters.software.directives.reading import area_budget
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_hls.codegen.datapaths import build_shared
from gaus_hls.codegen.fitting import fitted
from gaus_hls.codegen.functions import FunctionHardware
from gaus_hls.codegen.hardware import Hardware
from gaus_hls.codegen.overview import memory_rows, port_rows
from gaus_hls.interfaces.axi.drivers import driver_texts
from gaus_hls.rtl.printing import LOWERING_OPTIONS, Printer
from gaus_pass.mlir import Adapter, IRError, PassContext, Region, ir
from gaus_pass.mlir.adapter.protocol import Rewrites
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.passes.definition import Pass, PassRun
from gaus_pass.mlir.passes.verify import verified
from gaus_pass.model.errors import OptionError
from gaus_pass.report.entry import BuiltModule

#: These are of no use without the functions that are built.
_SPENT = ("func.func", "memref.global")


def run_lower(run: PassRun, *, has_probes: bool = False) -> dict[str, Hardware]:
    """Returns the hardware by name. What has none to build is rewritten as by `gaus-apply`."""
    if any(root.name in run.adapters for root in run.roots):
        raise OptionError("gaus-lower replaces whole kernels, so it must run on their module")
    built = defaultdict[Operation, dict[Operation, Hardware]](dict)
    rewrites = []
    for (op, regions), context in verified(run):
        adapter = run.adapters[op.name]
        if hardware := _build(op, regions, adapter, context):
            built[op.parent][op] = hardware
        elif isinstance(adapter, Rewrites) and op.name not in _SPENT:
            rewrites.append(partial(adapter.apply, op, regions, context))
    for root in () if built or rewrites else run.roots[:1]:
        message = "there is nothing to build: this holds no func.func with a body, and no hw.module"
        raise IRError(root, message)
    needed = {
        n: op for group in built.values() for e in group.values() for n, op in e.externals.items()
    }
    for name, op in needed.items():
        run.context.warn(
            op, f"'{op.name}' is an instance of the module '{name}', which you must supply"
        )
    every = {op: each for group in built.values() for op, each in group.items()}
    _check_and_report_area(run, every)
    run.reports.add_bindings(run.context, {op: each.bound for op, each in every.items()})
    if (path := run.context.options.driver) is not None:
        _add_drivers(run, path, every)
    for each in every.values() if has_probes else ():
        each.add_probes()
    for rewrite in rewrites:
        rewrite()
    for module, group in list(built.items()):
        _replace(module, group)
    return {each.module.name: each for each in every.values()}


def _add_drivers(run: PassRun, path: str, built: Mapping[Operation, Hardware]) -> None:
    tops = [each for each in built.values() if not each.is_called]
    if len(tops) != 1 or not isinstance(top := tops[0], FunctionHardware):
        names = ", ".join(each.module.name for each in tops) or "none"
        raise OptionError(f"a driver is for one top function, but this has {names}; use --top")
    for suffix, text in driver_texts(top.module.name, top.registers).items():
        run.reports.add_file(path + suffix, text)


def _check_and_report_area(run: PassRun, built: Mapping[Operation, Hardware]) -> None:
    options, modules = run.context.options, []
    for op, each in sorted(built.items(), key=lambda pair: not pair[1].is_called):
        if (budget := area_budget(op)) or options.report or options.summary or options.explain:
            area = each.area.figures()
            if options.report or options.summary:
                modules.append(_described(each, budget))
            for name in (name for name in budget if area[name] > budget[name]):
                message = f"this takes {name}:{area[name]}, but its budget is {name}:{budget[name]}"
                raise IRError(op, f"{message}; give gaus-prepare the options of the later passes")
            if options.explain:
                run.context.remark(op, f"the hardware takes an estimated {each.area}")
    run.reports.add_modules(options, modules)


def _described(hardware: Hardware, budget: dict[str, int]) -> BuiltModule:
    plain = BuiltModule(hardware.module.name, hardware.cycles, hardware.area.figures(), budget)
    if not isinstance(hardware, FunctionHardware):
        return plain
    found = plain._replace(memories=memory_rows(hardware), ports=list(port_rows(hardware)))
    if hardware.placement:
        offsets = {each.argument.name: each.offset for each in hardware.registers}
        found = found._replace(registers=offsets, bus_cycles=round(hardware.placement.bus_cycles()))
    return found


def _build(
    op: Operation, regions: Sequence[Region], adapter: Adapter, context: PassContext
) -> Hardware | None:
    if bodies := [each for each in regions if isinstance(each, BodyRegion)]:
        # A private function is built only into its callers, if it has any.
        function, program = bodies[0].analyses.function, bodies[0].analyses.program
        is_inside = ir.string(op, "sym_visibility") == "private" and function in program.built_in
        return None if is_inside else fitted(bodies, context, area_budget(op))
    if context.options.interface != "ap":
        raise IRError(
            op, f"interface={context.options.interface} can be built only for a func.func"
        )
    # Without an II, a module has nothing to share, and is pipelined as by `gaus-apply`.
    if not (isinstance(adapter, ModuleAdapter) and regions and regions[0].schedule.ii):
        return None
    if obstacle := adapter.obstacle(op, context):
        raise IRError(obstacle[0], f"this module cannot share its units, because {obstacle[1]}")
    return build_shared(regions[0], context)


def _replace(module: Operation, built: Mapping[Operation, Hardware]) -> None:
    mlir, siblings = ir_of(module), ir.children(module)
    gone = [op for op in siblings if op in built or op.name in _SPENT]
    names = (ir.string(op, "sym_name") for op in siblings if "sym_name" in op.attributes)
    printer = Printer(filter(None, names))
    for hardware in built.values():
        printer.add(hardware.module, hardware.module.name)
    # Callees are built into their callers, and shared units may close loops that no state takes.
    waived = {"MULTITOP": len(built) > 1, "UNOPTFLAT": printer.has_false_loop}
    texts = [
        f'sv.verbatim "/* verilator lint_off {rule} */"' for rule, is_on in waived.items() if is_on
    ]
    parsed = mlir.Module.parse("\n".join([*texts, *printer.texts]))
    for op in gone:
        op.erase()
    for op in ir.children(parsed.operation):
        ir.blocks(module)[0].append(op)
    if "circt.loweringOptions" not in module.attributes:
        module.attributes["circt.loweringOptions"] = mlir.StringAttr.get(LOWERING_OPTIONS)


PASS = Pass("Build hardware that keeps the schedule.", run_lower, rewrites=True, reports=True)
