"""What the server answers to hosts whose CIRCT is not ours."""

from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.mlir.passes.pipeline import Element
from gaus_pass.tools.plugin_server import _answer

REQUEST = """"builtin.module"() ({ "builtin.module"() ({
  "hw.module"() ({
    %%0 = "%s"() {newer = 1, value = true} : () -> i1 loc("gaus:7"("a.mlir":3:4))
    "hw.output"() : () -> ()
  }) {module_type = !hw.modty<>, parameters = [], sym_name = "m"} : () -> ()
}) : () -> () }) : () -> ()"""


def prepare(op):
    return _answer(Element("gaus-prepare"), (REQUEST % op).encode(), Reports())


def test_properties_go_back_as_attributes_beside_those_we_do_not_know():
    *_, (kind, _, _, text) = prepare("hw.constant")
    assert kind == "module"
    assert b'"hw.constant"() {value = true,newer = 1 : i64} : () -> i1 loc("gaus:7"' in text
    assert b"<{" not in text


def test_an_op_that_our_circt_lacks_is_refused_at_its_place():
    [(kind, location, _, message)] = prepare("hw.newer")
    assert (kind, location) == ("error", "7")
    assert message.startswith("gaus-prepare: cannot read this tool's IR")
    assert "hw.newer" in message
