"""A new kind of port needs no change to the datapath."""

import pytest

from gaus_hls.codegen.functions import FunctionHardware
from gaus_hls.interfaces.ap import ApInterface
from gaus_hls.rtl.netlist import register, wire
from tests.codegen.test_lowering import SCALE
from tests.codegen.test_memories import ROW, shifting


class SlowBank:
    """Its ports are ready in one cycle of three."""

    def __init__(self, bank):
        self._bank = bank

    def connect(self, request):
        first, second = wire(), wire()
        first.assign(register(~(first | second), reset=0))
        second.assign(register(first, reset=0))
        return self._bank.connect(request)._replace(is_ready=second)


class SlowInterface(ApInterface):
    may_stall = True

    def bank(self, position, part, port):
        return SlowBank(super().bank(position, part, port))


IN_PLACE = f"""{shifting()}
func.func @f(%a: {ROW}) {{
  call @shift(%a, %a) : ({ROW}, {ROW}) -> ()
  return
}}"""


@pytest.mark.parametrize("text", [SCALE, IN_PLACE], ids=["pipeline", "recurrence"])
def test_a_pipeline_stalls_for_a_memory_that_is_not_ready(check_hardware, monkeypatch, text):
    plain = check_hardware(text)
    monkeypatch.setattr(FunctionHardware, "make_interface", SlowInterface)
    slow = check_hardware(text)
    assert slow.words == plain.words
    assert slow.cycles > plain.cycles
