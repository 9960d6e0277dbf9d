"""The AXI4-Lite slave. Its registers outlast the reset that ends a run after a bus error."""

from collections.abc import Sequence

from gaus_hls.interfaces.axi import arguments as at
from gaus_hls.interfaces.axi.arguments import Register
from gaus_hls.rtl.netlist import (
    ONE,
    ZERO,
    Module,
    Signal,
    any_of,
    compare,
    concat,
    constant,
    mux,
    register,
    wire,
)

_LEAST_ADDRESS_BITS = 6


class Control:
    """Assign `ends`, `fails` and `is_idle`. The first two are high for a cycle."""

    def __init__(self, module: Module, reset: Signal, registers: Sequence[Register]) -> None:
        self._module, self._reset = module, reset
        end = max((each.offset + 4 * each.words for each in registers), default=0)
        self._bits = max(end.bit_length(), _LEAST_ADDRESS_BITS)
        self.ends, self.fails, self.is_idle = wire(), wire(), wire()
        self._readable: dict[int, Signal] = {}
        self._take_writes()
        address, asks = self._input("ARADDR", self._bits), self._input("ARVALID")
        is_answering = wire()
        reads = asks & ~is_answering
        is_answering.assign(self.flag(reads, self._input("RREADY"), "answering"))
        self._build_status(reads & compare("eq", address[2:], 0))
        #: By name, what each argument holds.
        self.values: dict[str, Signal] = {}
        #: By name, a wire for each result, which is taken with `captures`.
        self.results: dict[str, Signal] = {}
        self.captures = wire()
        for each in registers:
            self._build_register(each)
        chosen = (mux(compare("eq", address[2:], n // 4), e, 0) for n, e in self._readable.items())
        answer = self.kept(any_of(chosen), reads, "answer")
        self._outputs(
            ARREADY=~is_answering, RVALID=is_answering, RDATA=answer, RRESP=constant(0, 2)
        )

    def kept(self, data: Signal, enable: Signal, name: str) -> Signal:
        """A register that only the module's own reset clears."""
        return register(mux(self._reset, 0, data), enable | self._reset, name=name)

    def flag(self, sets: Signal, clears: Signal, name: str) -> Signal:
        return self.kept(sets, sets | clears, name)

    def _input(self, name: str, width: int = 1) -> Signal:
        return self._module.input(f"s_axi_control_{name}", width)

    def _outputs(self, **signals: Signal) -> None:
        for name, signal in signals.items():
            self._module.output(f"s_axi_control_{name}", signal)

    def _take_writes(self) -> None:
        """First the address, then the data, and then the response."""
        address, has_address, is_responding = self._input("AWADDR", self._bits), wire(), wire()
        is_open = ~(has_address | is_responding)
        takes = self._input("AWVALID") & is_open
        self._address = self.kept(address[2:], takes, "address")
        self._data, self._strobes = self._input("WDATA", 32), self._input("WSTRB", 4)
        self._writes = self._input("WVALID") & has_address
        has_address.assign(self.flag(takes, self._writes, "has_address"))
        is_responding.assign(self.flag(self._writes, self._input("BREADY"), "responding"))
        self._outputs(
            AWREADY=is_open, WREADY=has_address, BVALID=is_responding, BRESP=constant(0, 2)
        )

    def _is_written(self, offset: int, byte: int = 0) -> Signal:
        return self._writes & compare("eq", self._address, offset // 4) & self._strobes[byte]

    def _build_status(self, is_read: Signal) -> None:
        data, is_written, ends = self._data, self._is_written(at.CONTROL), self.ends
        restarts = self.kept(data[at.AUTO_RESTART], is_written, "auto_restart")
        is_asked = is_written & data[at.START]
        #: High from the write that starts a run to its end.
        self.start = self.flag(is_asked, ends & (self.fails | ~restarts), "start")
        is_enabled = self.kept(data[0], self._is_written(at.GLOBAL_INTERRUPT), "interrupts")
        wanted = self.kept(data[:2], self._is_written(at.INTERRUPT_ENABLE), "wanted")
        toggled, raised = mux(self._is_written(at.INTERRUPT_STATUS), data[:2], 0), wire(2)
        raised.assign(self.kept((raised ^ toggled) | mux(ends, wanted, 0), ONE, "raised"))
        interrupt = self.kept(is_enabled & raised.any(), ONE, "interrupt")
        self._module.output("interrupt", interrupt)
        is_done = self.flag(ends, is_read, "done")
        bits = {
            at.START: self.start,
            at.DONE: is_done,
            at.IDLE: self.is_idle & ~self.start,
            at.READY: is_done,
            at.AUTO_RESTART: restarts,
            at.ERROR: self.flag(self.fails, is_asked, "error"),
            at.INTERRUPT: interrupt,
        }
        status = concat(*(bits.get(each, ZERO) for each in reversed(range(32))))
        words = status, is_enabled, wanted, raised
        self._readable |= {4 * n: each.resized(32) for n, each in enumerate(words)}

    def _build_register(self, entry: Register) -> None:
        argument, offset, words = entry
        if argument.kind == "result":
            self.results[argument.name] = result = wire(argument.width)
            held = self.kept(result, self.captures, "result")
        else:
            width = at.POINTER_BITS if argument.kind == "memory" else argument.width
            parts = [
                self.kept(
                    self._data[low % 32 :][: min(width - low, 8)],
                    self._is_written(offset + low // 32 * 4, low // 8 % 4),
                    "argument",
                )
                for low in range(0, width, 8)
            ]
            held = self.values[argument.name] = concat(*reversed(parts))
        whole = held.resized(32 * words)
        self._readable |= {offset + 4 * n: whole[32 * n : 32 * n + 32] for n in range(words)}
