from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from gaus_pass import OptionError, Options
from gaus_pass.mlir.passes.pass_options import parse_options
from gaus_pass.mlir.passes.pipeline import parse_pipeline

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def text_of(*words):
    return st.lists(st.sampled_from([*words, *"{}'\" =,"]), max_size=12).map("".join)


@seeded
@given(text_of("cse", "gaus-schedule", "func.func", "(", ")"))
def test_a_pipeline_is_refused_or_prints_back_the_same(text):
    with suppress(OptionError):
        elements = parse_pipeline(text)
        assert parse_pipeline(f"builtin.module({','.join(map(str, elements))})") == elements


@seeded
@given(text_of("ii", "effort", "polish", "library", "objective", "1", "-", "nan", "1e999", "é"))
def test_options_are_refused_or_valid(text):
    with suppress(OptionError):
        assert isinstance(parse_options(text)[0], Options)


def test_quotes_protect_a_value():
    [element] = parse_pipeline("gaus-schedule{library='a b},(c).toml' polish=false effort=2}")
    assert parse_options(element.options)[0] == Options(
        library="a b},(c).toml", polish=False, effort=2.0
    )
