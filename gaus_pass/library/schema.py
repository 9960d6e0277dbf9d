"""Reads a library file, and refuses a wrong one by naming the key."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gaus_pass.model.errors import OptionError
from gaus_pass.model.problem import MAX_CYCLES, MAX_WEIGHT
from gaus_pass.options import area_limits
from gaus_pass.support.files import NOT_UTF_8
from gaus_pass.support.spelling import did_you_mean

BUILTIN = Path(__file__).with_name("builtin.toml")
VERSION = 1
MAX_BYTES = 2**22
PORT_KEYS = ("ports", "read_ports", "write_ports")

Entry = Mapping[str, Any]
#: The libraries that ship with the package, by the name that the option `library` takes.
SHIPPED = {"ecp5": Path(__file__).with_name("ecp5.toml")}
Key = tuple[str, ...]
Check = Callable[[Key, Any], Any]

_OPERATOR_KEY = re.compile(r"([\w$]+\.(?:\*|[\w$.]+))(?:\s*:\s*(\S.*))?")


class ByWidth(NamedTuple):
    """A figure for each of some widths, which rise."""

    steps: tuple[tuple[int, Any], ...]

    def at(self, width: int) -> Any:
        """The figure of the least width that fits, or else of the greatest."""
        return next((value for most, value in self.steps if width <= most), self.steps[-1][1])


class Ports(NamedTuple):
    """The most accesses, reads and writes of a memory in a cycle. 0 is no limit, None unstated."""

    total: int | None = None
    reads: int | None = None
    writes: int | None = None


class LibraryFile(NamedTuple):
    """A checked file. An operator's key is its name, and its type or None."""

    index_bits: int | None
    operators: Mapping[tuple[str, str | None], Entry]
    units: Mapping[str, Entry]
    memories: Mapping[str, Entry]
    #: The keys at the top of the file that are not tables.
    settings: Entry


class _WrongKeyError(Exception):
    def __init__(self, key: Key, complaint: str) -> None:
        spelled = (part if re.fullmatch(r"[\w-]+", part) else quoted(part) for part in key)
        super().__init__(f"{'.'.join(spelled)} {complaint}")


def quoted(text: str) -> str:
    """`text` as a TOML string."""
    return json.dumps(text, ensure_ascii=False)


def read_library(path: Path, known_units: Collection[str] = ()) -> LibraryFile:
    """The library in `path`, whose operators may use its own units and the known ones."""
    import tomllib

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"a library has at most {MAX_BYTES:,} bytes")
        return _check_file(tomllib.loads(content.decode("utf-8-sig")), known_units)
    except OSError as error:
        raise OptionError(f"cannot read library '{path}': {error.strerror}") from None
    except UnicodeDecodeError:
        raise OptionError(f"library '{path}': {NOT_UTF_8}") from None
    except (ValueError, RecursionError, _WrongKeyError) as error:
        raise OptionError(f"library '{path}': {error}") from None


def _check_file(document: dict[str, Any], known_units: Collection[str]) -> LibraryFile:
    if "version" not in document:
        raise _WrongKeyError(("version",), f"is missing; begin the file with: version = {VERSION}")
    if type(document["version"]) is not int or document["version"] != VERSION:
        raise _WrongKeyError(("version",), f"must be {VERSION}, not {document['version']!r}")
    checked = _FILE((), document)
    units = checked.get("units", {})
    operators = {}
    for name, entry in checked.get("operators", {}).items():
        key = ("operators", name)
        if (parts := _OPERATOR_KEY.fullmatch(name)) is None:
            raise _WrongKeyError(key, 'must be "dialect.op", "dialect.op:type" or "dialect.*"')
        if (parts[1], parts[2]) in operators:
            raise _WrongKeyError(key, "is given twice")
        if (unit := entry.get("unit")) and unit not in units and unit not in known_units:
            hint = _hint(unit, [*units, *known_units])
            raise _WrongKeyError((*key, "unit"), f"names '{unit}', which [units] lacks{hint}")
        operators[parts[1], parts[2]] = entry
    settings = {name: value for name, value in checked.items() if not isinstance(value, dict)}
    memories = checked.get("memories", {})
    return LibraryFile(checked.get("index_bits"), operators, units, memories, settings)


def _hint(word: str, known: Collection[str]) -> str:
    return did_you_mean(word, known) or f"; there are {', '.join(known)}"


def _identifier(key: Key, value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", value)):
        raise _WrongKeyError(key, "must be the name of a Verilog module, in quotes")
    return value


def _integer(least: int, most: int) -> Check:
    def check(key: Key, value: Any) -> int:
        if type(value) is not int or not least <= value <= most:
            raise _WrongKeyError(key, f"must be an integer from {least} to {most:,}, not {value!r}")
        return value

    return check


def _delay(key: Key, value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value <= 1e30:
        raise _WrongKeyError(key, f"must be a number from 0 to 1e30, not {value!r}")
    return float(value)


def _text(key: Key, value: Any) -> str:
    if not isinstance(value, str):
        raise _WrongKeyError(key, f"must be text, not {value!r}")
    return value


def _budget(key: Key, value: Any) -> str:
    try:
        area_limits(_text(key, value), "")
    except OptionError as error:
        raise _WrongKeyError(key, str(error).strip()) from None
    return str(value)


def _one_of(*choices: str) -> Check:
    def check(key: Key, value: Any) -> str:
        if value not in choices:
            raise _WrongKeyError(key, f"must be {' or '.join(map(quoted, choices))}, not {value!r}")
        return str(value)

    return check


def _table(key: Key, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _WrongKeyError(key, f"must be a table, not {value!r}")
    return value


def _by_width(figure: Check) -> Check:
    def check(key: Key, value: Any) -> Any:
        if not (isinstance(value, dict) and value):
            return figure(key, value)
        for width in value:
            if not re.fullmatch(r"[1-9][0-9]{0,8}", width):
                raise _WrongKeyError((*key, width), "must be a width in bits")
        steps = ((int(width), figure((*key, width), item)) for width, item in value.items())
        return ByWidth(tuple(sorted(steps)))

    return check


def _periods(key: Key, value: Any) -> Any:
    """For each width, the clock period that each latency reaches."""

    def by_latency(key: Key, value: Any) -> tuple[tuple[int, float], ...]:
        is_table = isinstance(value, dict) and value
        if not (is_table and all(re.fullmatch(r"0|[1-9][0-9]{0,3}", name) for name in value)):
            raise _WrongKeyError(key, "must be like { 32 = { 1 = 9.5, 2 = 5.5 } }")
        return tuple(sorted((int(name), _delay((*key, name), ns)) for name, ns in value.items()))

    return _by_width(by_latency)(key, value)


def _fields(**checks: Check) -> Check:
    def check(key: Key, value: Any) -> dict[str, Any]:
        for name in _table(key, value):
            if name in checks:
                continue
            # Without quotes, TOML reads arith.addi as a table within a table.
            if len(key) == 2 and key[0] == "operators" and "." not in key[1]:
                raise _WrongKeyError((*key, name), f"needs quotes: {quoted(f'{key[1]}.{name}')}")
            raise _WrongKeyError((*key, name), f"is not a key{_hint(name, checks)}")
        return {name: checks[name]((*key, name), item) for name, item in value.items()}

    return check


def _each(entry: Check) -> Check:
    return lambda key, value: {
        name: entry((*key, name), item) for name, item in _table(key, value).items()
    }


_FILE = _fields(
    version=_integer(VERSION, VERSION),
    index_bits=_integer(1, MAX_WEIGHT),
    extends=_one_of(*SHIPPED),
    register_delay=_delay,
    multiplexer_delay=_delay,
    multiplier_bits=_integer(2, MAX_WEIGHT),
    device=_budget,
    operators=_each(
        _fields(
            latency=_by_width(_integer(0, MAX_CYCLES)),
            delay=_by_width(_delay),
            outgoing_delay=_by_width(_delay),
            occupancy=_by_width(_integer(1, MAX_CYCLES)),
            periods=_periods,
            luts=_by_width(_integer(0, MAX_CYCLES)),
            dsps=_by_width(_integer(0, MAX_CYCLES)),
            unit=_text,
            module=_identifier,
            stream=_one_of("read", "write", "create"),
        )
    ),
    units=_each(_fields(limit=_integer(0, MAX_CYCLES), cost=_integer(0, MAX_WEIGHT))),
    memories=_each(
        _fields(**dict.fromkeys(PORT_KEYS, _integer(0, MAX_CYCLES)), cost=_integer(0, MAX_WEIGHT))
    ),
)
