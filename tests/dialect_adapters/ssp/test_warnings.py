"""Where `ssp` or CIRCT's verifier says less than, or something else than, the problem does."""

import pytest

from tests.dialect_adapters.software.snippets import function


def instance(kind, operator, graph, resources=""):
    return f"""ssp.instance of "{kind}" {{
      library {{ operator_type @T [{operator}] }}
      resource {{ {resources} }}
      graph {{ {graph} }}
    }}"""


@pytest.mark.parametrize(("clock", "warns"), [(5, True), (6, False)])
def test_a_chain_around_a_recurrence(scheduled, clock, warns):
    operator = "latency<1>, incDelay<3.0>, outDelay<2.5>"
    text = instance("ChainingCyclicProblem", operator, "operation<@T> @t(@t [dist<1>])")
    assert ("carries no value" in scheduled(text, f"cycle-time={clock}").diagnostics) == warns


@pytest.mark.parametrize(("limit", "warns"), [(0, True), (1, False)])
def test_a_limit_of_zero(scheduled, limit, warns):
    resource = f"resource_type @R [limit<{limit}>]"
    text = instance("ModuloProblem", "latency<1>", "operation<@T>() uses[@R]", resource)
    assert ("limit<0> of @R" in scheduled(text).diagnostics) == warns


@pytest.mark.parametrize(("distance", "warns"), [(2**16, True), (2**16 - 1, False)])
def test_a_distance_that_overflows(scheduled, distance, warns):
    graph = f"operation<@T> @a(@a [dist<1>])\noperation<@T> @b(@b [dist<{distance}>])"
    text = instance("CyclicProblem", f"latency<{2**16}>", graph)
    assert ("exceeds 32 bits" in scheduled(text).diagnostics) == warns


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (function("%y = %k * %k", attributes='gaus.options = "max-latency=9"'), "'gaus.options'"),
        (
            function(
                '%y = arith.muli %k, %k {gaus.name = "y"} : i32;'
                '%z = arith.muli %k, %k {gaus.after = {op = "y", min = 2}} : i32'
            ),
            "'gaus.after'",
        ),
        (
            function("A[0] = %k", A="memref<8xi32> {gaus.ports = 2, gaus.write_ports = 1}"),
            "several resources",
        ),
    ],
)
def test_the_export_names_what_it_loses(gaus_opt, text, named):
    assert named in gaus_opt(text, "--export-ssp", "--verify-diagnostics", fails=True)
