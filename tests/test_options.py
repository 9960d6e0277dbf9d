import pytest

from gaus_pass import OptionError, Options


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"objective": "watt"},
            "'objective' must be one of latency, registers, memory, resources",
        ),
        ({"ii": 0}, "'ii' must be an integer from 1"),
        ({"ii": True}, "'ii' must be an integer"),
        ({"max_latency": 2.5}, "'max-latency' must be an integer"),
        ({"cycle_time": float("nan")}, "'cycle-time' must be a number"),
        ({"effort": None}, "'effort' must be a number"),
        ({"polish": "no"}, "'polish' must be true or false"),
        ({"device": "tpu"}, "'device' must be auto, cpu or cuda"),
    ],
)
def test_a_bad_value_is_refused_by_name(fields, message):
    with pytest.raises(OptionError, match=message):
        Options(**fields)
