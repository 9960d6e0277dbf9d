import pytest

from gaus_pass import ProblemBuilder, ProblemError


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"latency": -1}, "latency must be an integer from 0"),
        ({"latency": 1.5}, "latency must be an integer"),
        ({"latency": 2**41}, "to 1,099,511,627,776"),
        ({"occupancy": 0}, "occupancy must be an integer from 1"),
        ({"resources": [0]}, "a resource index"),
        ({"incoming_delay": float("nan")}, "a delay must be finite"),
        ({"latency": 0, "incoming_delay": 1, "outgoing_delay": 2}, "must be equal"),
    ],
)
def test_a_malformed_operation_is_refused_and_leaves_no_trace(fields, cause):
    builder = ProblemBuilder()
    with pytest.raises(ProblemError, match=cause):
        builder.add_operation(**fields)
    assert len(builder.build()) == 0


def test_a_distance_needs_a_pipeline():
    builder = ProblemBuilder()
    op = builder.add_operation()
    with pytest.raises(ProblemError, match="needs a pipelined problem"):
        builder.add_dependence(op, op, distance=1)


def test_a_resource_named_twice_is_held_once():
    builder = ProblemBuilder()
    unit = builder.add_resource("unit", limit=1)
    builder.add_operation(resources=[unit, unit])
    assert builder.build().holders(unit).tolist() == [0]


def test_a_resource_says_what_it_is_part_of():
    builder = ProblemBuilder()
    builder.add_resource("multiplier")
    builder.add_resource("a[0].read", limit=2, kind="memory", of="a", width=32)
    unit, port = builder.build().with_limits({"a[0].read": 1}).resources
    assert (unit.kind, unit.owner, unit.width) == ("unit", "multiplier", 0)
    assert (port.kind, port.owner, port.width, port.limit) == ("memory", "a", 32, 1)


def test_an_unknown_kind_of_resource_is_refused():
    with pytest.raises(ProblemError, match="one of unit, memory, stream, not 'bus'"):
        ProblemBuilder().add_resource("axi", kind="bus")
