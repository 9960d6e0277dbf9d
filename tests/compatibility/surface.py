"""Lists what a release promises. `python -m tests.compatibility.surface FOLDER` records that."""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

MODULES = ("gaus_pass", "gaus_pass.mlir", "gaus_pass.mlir.ir", "gaus_pass.mlir.bindings")


def _parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    plain = (int, float, str, bool, type(None))
    return [
        [
            each.name,
            each.kind.name,
            "required"
            if each.default is each.empty
            else repr(each.default)
            if isinstance(each.default, plain)
            else "optional",
        ]
        for each in found
    ]


def _members(kind):
    names = {name for name in dir(kind) if not name.startswith("_")} - set(dir(Exception))
    if dataclasses.is_dataclass(kind):
        names |= {each.name for each in dataclasses.fields(kind) if each.name[0] != "_"}
    return sorted(names)


def python_surface():
    """The parameters of each public name. One that cannot be called has none."""
    surface = {}
    for module in map(import_module, MODULES):
        own = (
            n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        )
        for name in getattr(module, "__all__", [n for n in own if not n.startswith("_")]):
            value = getattr(module, name)
            surface[f"{module.__name__}.{name}"] = _parameters(value)
            for member in _members(value) if inspect.isclass(value) else ():
                found = getattr(value, member, None)
                parameters = _parameters(found) if inspect.isfunction(found) else []
                surface[f"{module.__name__}.{name}.{member}"] = parameters
    return surface


def command_surface(tool):
    """The flags and options that `--help` names."""
    text = subprocess.check_output([Path(sys.executable).with_name(tool), "--help"], text=True)
    return sorted(
        {*re.findall(r"(?<![\w-])--[a-z][\w-]+", text), *re.findall(r"(?m)^  ([a-z-]+=)", text)}
    )


if __name__ == "__main__":
    commands = {tool: command_surface(tool) for tool in ("gaus-opt", "gaus-sweep")}
    lines = (
        f"{json.dumps(name)}: {json.dumps(value)}"
        for name, value in (python_surface() | commands).items()
    )
    Path(sys.argv[1], "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
