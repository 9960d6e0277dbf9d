"""Short ways to write Calyx."""

import re


def register(name):
    ports = f"%{name}.in, %{name}.we, %{name}.clk, %{name}.reset, %{name}.out, %{name}.done"
    return f"{ports} = calyx.register @{name} : i32, i1, i1, i1, i32, i1\n"


def pipe(name, kind):
    ports = _ports(name, "clk reset go left right out done")
    return f"{ports} = calyx.std_{kind}_pipe @{name} : i1, i1, i1, i32, i32, i32, i1\n"


def memory(name, attributes=""):
    ports = _ports(name, "addr clk reset go we in out done")
    types = "i32, i1, i1, i1, i1, i32, i32, i1"
    return f"{ports} = calyx.seq_mem @{name} <[8] x 32> [32] {attributes} : {types}\n"


def binary(name, kind, result="i32"):
    return f"{_ports(name, 'left right out')} = calyx.std_{kind} @{name} : i32, i32, {result}\n"


def instance(name, callee):
    ports = _ports(name, "in0 in1 ack clk reset go out0 done")
    return f"{ports} = calyx.instance @{name} of @{callee} : i32, i32, i1, i1, i1, i1, i32, i1\n"


def assign(port, source, kind="i32"):
    return f"calyx.assign {port} = {source} : {kind}\n"


def operands(cell, left, right):
    return assign(f"%{cell}.left", left) + assign(f"%{cell}.right", right)


def store(cell, source, enable="%true"):
    return assign(f"%{cell}.in", source) + assign(f"%{cell}.we", enable, "i1")


def done(signal):
    return f"calyx.group_done {signal} : i1\n"


def write(target, source, enable="%true"):
    """The body of a group that writes a register."""
    return store(target, source, enable) + done(f"%{target}.done")


def compute(target, cell, left, right):
    """The body of a group that runs a multiplier or a divider into a register."""
    go = f"%busy = comb.xor %{cell}.done, %true : i1\n" + assign(
        f"%{cell}.go", "%busy ? %true", "i1"
    )
    return operands(cell, left, right) + go + write(target, f"%{cell}.out", f"%{cell}.done")


def access(name, data=None):
    """The body of a group that loads from a memory, or stores `data` in it."""
    go = assign(f"%{name}.addr", "%one") + assign(f"%{name}.go", "%true", "i1")
    return go + (store(name, data) if data else "") + done(f"%{name}.done")


def group(name, body):
    return f"calyx.group @{name} {{ {body} }}\n"


def component(groups, control, *, cells="", wires="", name="main", others=""):
    """A module whose component has the registers a to d. In `control`, a bare @g enables g.

    With a `name`, only the component, which goes into the `others` of another.
    """
    control = re.sub(r"(?<!with )(?<!invoke )@\w+", r"calyx.enable \g<0>\n", control)
    text = f"""
        calyx.component @{name}(%in0: i32, %in1: i32, %ack: i1, %clk: i1 {{clk}},
            %reset: i1 {{reset}}, %go: i1 {{go}}) -> (%out0: i32, %done: i1 {{done}}) {{
          %true = hw.constant true
          %one = hw.constant 1 : i32
          {"".join(map(register, "abcd"))} {cells}
          calyx.wires {{ {"".join(group(*entry) for entry in groups.items())} {wires} }}
          calyx.control {{ calyx.seq {{ {control} }} }}
        }}"""
    if name != "main":
        return text
    return f'module attributes {{calyx.entrypoint = "main"}} {{ {others} {text} }}'


def _ports(cell, names):
    return ", ".join(f"%{cell}.{name}" for name in names.split())
