"""Prints netlists in CIRCT's `hw`, `comb`, `seq` and `sv` dialects."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from gaus_hls.rtl.netlist import Instance, Module, Ram, Signal, constant, driver, mux

# What Icarus and Yosys cannot read, and comments that would point into generated text.
LOWERING_OPTIONS = "disallowLocalVariables,disallowPackedArrays,locationInfoStyle=none"
_WORTH_A_LOOP = 64  # equal words


class Printer:
    """Collects the text of modules, and of those that they instantiate, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        """`taken` are the symbols that a module of an operator must not have."""
        self.texts: list[str] = []
        #: Whether shared units close a combinational loop that no state of the design takes.
        self.has_false_loop = False
        self._taken = set(taken)
        self._symbols: dict[Module, str] = {}

    def add(self, module: Module, name: str | None = None) -> str:
        """Returns its symbol. Only a module that is given its `name` is public."""
        if module not in self._symbols:
            unique = name or module.name
            while name is None and unique in self._taken:
                unique += "_"
            self._taken.add(unique)
            self._symbols[module] = symbol = f"@{quoted(unique)}"
            ports = [f"in %{module.clock}: !seq.clock"] + [
                f"{'out' if is_output else f'in %p{position}'} {quoted(port)}: i{signal.width}"
                for position, (port, signal, is_output) in enumerate(module.ports)
            ]
            head = f"{symbol}({', '.join(ports)})"
            if module.is_external:
                text = f"hw.module.extern {head} attributes {{verilogName = {quoted(module.name)}}}"
            else:
                body = "\n".join(_Body(module, self).lines)
                if comment := "\n".join(module.comment):
                    head += f" attributes {{comment = {quoted(comment)}}}"
                text = f"hw.module {'' if name else 'private '}{head} {{\n{body}\n}}"
            self.texts.append(text)
        return self._symbols[module]


def quoted(text: str) -> str:
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in text.encode())
    return f'"{"".join(plain)}"'


class _Body:
    def __init__(self, module: Module, printer: Printer) -> None:
        self._module, self._printer, self._clock = module, printer, f"%{module.clock}"
        self.lines: list[str] = []
        self._names: dict[Signal | Ram | Instance, str] = {
            signal: f"%p{position}"
            for position, (_, signal, is_output) in enumerate(module.ports)
            if not is_output
        }
        self._equal: dict[Hashable, str] = {}
        self._pending: list[Signal | Ram | Instance] = []
        self._edge = ""
        for instance in module.kept:
            self._declare(instance, "%")
        outputs = [signal for _, signal, is_output in module.ports if is_output]
        names = ", ".join(map(self._name, outputs))
        for name, signal in module.probes.items():
            source, kind = self._name(signal), f"i{signal.width}"
            self.lines.append(f"%{name} = sv.wire sym @{name} : !hw.inout<{kind}>")
            self.lines.append(f"sv.assign %{name}, {source} : {kind}")
        for item in self._pending:
            if isinstance(item, Signal):
                self._register(item)
            elif isinstance(item, Ram):
                self._ram(item)
            else:
                self._instance(item)
        self.lines.append(f"hw.output {names} : {_types(outputs)}" if outputs else "hw.output")

    def _declare(self, item: Signal | Ram | Instance, prefix: str) -> str:
        """State is printed later, so that only logic is followed."""
        if item not in self._names:
            self._names[item] = f"{prefix}{len(self._names)}"
            self._pending.append(item)
        return self._names[item]

    def _name(self, root: Signal) -> str:
        """Prints the logic that `root` needs, inputs first, and each equal op once."""
        names, stack, opened = self._names, [root := driver(root)], set[Signal]()
        while stack:
            signal = stack[-1]
            if signal in names and signal not in opened:
                stack.pop()
            elif signal.op == "register":
                self._declare(signal, f"%{signal.parameter[1]}_")
            elif signal.op == "result":
                names[signal] = f"{self._declare(signal.parameter[0], '%')}#{signal.parameter[1]}"
            elif signal in opened:
                opened.remove(stack.pop())
                self._logic(signal)
            else:
                opened.add(signal)
                for source in map(driver, signal.inputs):
                    if source in opened:
                        self._printer.has_false_loop = True
                        names.setdefault(source, f"%{len(names)}")
                    else:
                        stack.append(source)
        return names[root]

    def _logic(self, signal: Signal) -> None:
        sources, kind = list(map(driver, signal.inputs)), f"i{signal.width}"
        inputs = ", ".join(self._names[each] for each in sources)
        match signal.op:
            case "constant":
                text = f"hw.constant {signal.number} : {kind}"
            case "extract":
                text = (
                    f"comb.extract {inputs} from {signal.parameter} : ({_types(sources)}) -> {kind}"
                )
            case "replicate":
                text = f"comb.replicate {inputs} : (i1) -> {kind}"
            case "concat":
                text = f"comb.concat {inputs} : {_types(sources)}"
            case "icmp":
                text = f"comb.icmp {signal.parameter} {inputs} : {_types(sources[:1])}"
            case "add" if sources[1].op == "add":
                # CIRCT would drop the parentheses, and so turn a tree of sums into a chain.
                text = f"comb.add {self._names[sources[0]]}, {self._wire(sources[1])} : {kind}"
            case "table":
                word = self._name(_multiplexed(sources[0], signal.parameter, signal.width))
                text = f"hw.bitcast {word} : ({kind}) -> {kind}"
            case "muls":
                text = self._signed_product(inputs, _types(sources), kind)
            case "read":
                text = (
                    f"sv.read_inout {self._word(signal.parameter, sources[0])} : !hw.inout<{kind}>"
                )
            case _:
                text = f"comb.{signal.op} {inputs} : {kind}"
        if signal in self._names or text not in self._equal:
            self._equal[text] = self._names.setdefault(signal, f"%{len(self._names)}")
            self.lines.append(f"{self._names[signal]} = {text}")
        self._names[signal] = self._equal[text]

    def _wire(self, signal: Signal, prefix: str = "sum") -> str:
        """The same value, which Verilog computes on its own."""
        source, kind = self._names[driver(signal)], f"i{signal.width}"
        if (key := (prefix, source)) not in self._equal:
            wire = f"%{prefix}{len(self.lines)}"
            self._equal[key] = f"{wire}_"
            self.lines.append(f"{wire} = sv.wire : !hw.inout<{kind}>")
            self.lines.append(f"sv.assign {wire}, {source} : {kind}")
            self.lines.append(f"{wire}_ = sv.read_inout {wire} : !hw.inout<{kind}>")
        return self._equal[key]

    def _signed_product(self, inputs: str, types: str, kind: str) -> str:
        """It gets a wire of its own, as Verilog takes its width and its sign from its context."""
        name, text = f"%product{len(self.lines)}", "$signed({{0}}) * $signed({{1}})"
        self.lines += [
            f'{name}_ = sv.verbatim.expr "{text}"({inputs}) : ({types}) -> {kind}',
            f"{name} = sv.wire : !hw.inout<{kind}>",
            f"sv.assign {name}, {name}_ : {kind}",
        ]
        return f"sv.read_inout {name} : !hw.inout<{kind}>"

    def _word(self, ram: Ram, address: Signal) -> str:
        array, index = self._declare(ram, f"%{ram.name}_"), self._names[driver(address)]
        name, kind = f"%word{len(self.lines)}", f"{_array_type(ram)}, i{address.width}"
        if driver(address).op not in ("constant", "register"):
            # Icarus evaluates a subscript in more bits than it has, so that it would not wrap.
            index = self._wire(address, "address")
        self.lines.append(f"{name} = sv.array_index_inout {array}[{index}] : {kind}")
        return name

    def _register(self, signal: Signal) -> None:
        (data, enable), reset = signal.inputs, signal.parameter[0]
        text = f"seq.compreg {self._name(data)}, {self._clock}"
        if driver(enable).number != 1:
            text = f"{text.replace('compreg', 'compreg.ce', 1)}, {self._name(enable)}"
        if reset is not None:
            assert self._module.reset
            value = self._name(Signal("constant", signal.width, (), reset))
            text += f" reset {self._name(self._module.reset)}, {value}"
        self.lines.append(f"{self._names[signal]} = {text} : i{signal.width}")

    def _ram(self, ram: Ram) -> None:
        # No read meets a write of its word in one cycle, which spares synthesis a bypass.
        marks = '{sv.attributes = [#sv.attribute<"no_rw_check">]} ' * ram.has_no_collisions
        self.lines.insert(0, f"{self._names[ram]} = sv.reg {marks}: {_array_type(ram)}")
        if ram.writes and not self._edge:
            self._edge = "%rising_edge"
            self.lines.append(f"{self._edge} = seq.from_clock {self._clock}")
        for enable, address, data in ram.writes:
            when, _, value = map(self._name, (enable, address, data))
            write = f"sv.passign {self._word(ram, address)}, {value} : i{ram.width}"
            self.lines.append(f"sv.always posedge {self._edge} {{ sv.if {when} {{ {write} }} }}")
        if ram.initial is not None:
            text = quoted("\n".join(_initialization(ram)))
            settings = f"sv.verbatim {text}({self._names[ram]}) : {_array_type(ram)}"
            self.lines.append(f"sv.initial {{ {settings} }}")

    def _instance(self, instance: Instance) -> None:
        module = instance.module
        names = (name for name, _, is_output in module.ports if not is_output)
        inputs = [f"{module.clock}: {self._clock}: !seq.clock"] + [
            f"{name}: {self._name(signal)}: i{signal.width}"
            for name, signal in zip(names, instance.inputs, strict=True)
        ]
        outputs = [f"{name}: i{each.width}" for name, each, is_output in module.ports if is_output]
        results = f"{self._names[instance]}:{len(outputs)} = " if outputs else ""
        self.lines.append(
            f"{results}hw.instance {quoted(instance.name)} {self._printer.add(module)}"
            f"({', '.join(inputs)}) -> ({', '.join(outputs)})"
        )


def _multiplexed(index: Signal, words: Sequence[int], width: int) -> Signal:
    """Yosys takes an array, or a part of a constant, for a RAM, and moves registers into that."""
    level = [constant(each, width) for each in words]
    for bit in (index[n] for n in range(index.width)):
        level = [mux(bit, odd, even) for even, odd in zip(level[::2], level[1::2], strict=True)]
    return level[0]


def _initialization(ram: Ram) -> list[str]:
    """Verilog, with {{0}} for the array. A word that fills most of a large one takes a loop."""
    words = ram.initial.ravel().tolist()
    (common, count), lines = Counter(words).most_common(1)[0], []
    if count >= _WORTH_A_LOOP or len(words) < ram.depth:
        loop = f"for (int word = 0; word < {ram.depth}; word = word + 1)"
        lines.append(f"{loop} {{{{0}}}}[word] = {ram.width}'h{common:X};")
    rest = [(n, word) for n, word in enumerate(words) if word != common or not lines]
    return lines + [f"{{{{0}}}}[{n}] = {ram.width}'h{word:X};" for n, word in rest]


def _types(signals: Iterable[Signal]) -> str:
    return ", ".join(f"i{each.width}" for each in signals)


def _array_type(ram: Ram) -> str:
    return f"!hw.inout<uarray<{ram.depth}xi{ram.width}>>"
