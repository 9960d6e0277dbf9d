"""Libraries, limits, clocks and other options."""

_LATENCIES = {
    "arith.addi": (1, 2),
    "arith.subi": (1,),
    "arith.cmpi": (1,),
    "arith.select": (1,),
    "arith.xori": (1,),
    "arith.index_cast": (1,),
    "arith.muli": (0, 1, 2, 6),
    "arith.divsi": (0, 3),
    "arith.remui": (0, 2, 5),
    "arith.addf": (0, 1, 2, 7),
    "arith.mulf": (0, 1, 5),
    "arith.cmpf": (0, 2),
    "math.exp": (0, 1, 14),
    "math.fma": (0, 2),
    "affine.load": (2, 3),
    "memref.load": (2,),
    "affine.store": (2,),
}
_PORTS = (
    "ports = 2",
    "ports = 2",
    "ports = 3",
    "ports = 0",
    "read_ports = 1, write_ports = 1",
    "ports = 2, write_ports = 1",
)
_UNITS = (
    "multiplier",
    "divider",
    "adder",
    "comparator",
    "shifter",
    "float_adder",
    "float_multiplier",
    "float_function",
)


def random_target(rng, features):
    """The options, and the library without its version. What it draws is added to `features`."""

    def draws(feature, probability):
        if is_drawn := rng.random() < probability:
            features.add(f"target: {feature}")
        return is_drawn

    # Skewing pays only with several ports, and a search of less effort ends before it is tried.
    may_skew = "nests: stencil" in features
    options, lines = [] if draws("full effort", 0.9 if may_skew else 0.15) else ["effort=0.1"], []
    is_wide = "wide bodies" in features
    if is_measured := draws("ecp5", 0.2):
        lines.append('extends = "ecp5"')
    if draws("index_bits", 0.25):
        lines.append(f"index_bits = {rng.choice([12, 16, 48, 64])}")
    # A callee must not be scheduled for more ports than it is passed.
    if {"calls", "ports"} <= features:
        lines += ["[memories]", '"*" = { ports = 1 }'] * is_measured
    elif draws("ports", 0.9 if may_skew else 0.4):
        lines += ["[memories]", f'"*" = {{ {rng.choice(_PORTS)} }}']
    if not is_measured and draws("latencies and delays", 0.4):
        lines.append("[operators]")
        for op in rng.sample(list(_LATENCIES), rng.randint(1, 5)):
            latency = rng.choice(_LATENCIES[op])
            fields = [f"latency = {latency}", f"delay = {rng.choice([0.1, 0.7, 1.5])}"]
            fields += ["outgoing_delay = 0.4"] * (latency > 0 and rng.random() < 0.3)
            fields += ["occupancy = 2"] * (
                latency > 1 and op.startswith("arith") and rng.random() < 0.2
            )
            lines.append(f'"{op}" = {{ {", ".join(fields)} }}')
    # Tasks that share a unit take turns, and so their streams must hold all their words.
    if "streams: shallow" not in features and draws("limits", 0.7 if is_wide else 0.35):
        limits = {name: rng.choice([1, 1, 2]) for name in rng.sample(_UNITS, rng.randint(2, 5))}
        limits |= dict.fromkeys(("multiplier", "float_multiplier") * is_wide, rng.randint(1, 3))
        if rng.random() < 0.5:
            options.append(f"units={','.join(f'{name}:{n}' for name, n in limits.items())}")
        else:
            lines += ["[units]", *(f"{name} = {{ limit = {n} }}" for name, n in limits.items())]
    if draws("clock", 0.8 if is_measured else 0.3):
        options.append(f"cycle-time={rng.choice([12, 15, 25] if is_measured else [2.5, 4, 8])}")
    options += [f"{name}=false" for name in ("flatten", "exclusive") if rng.random() < 0.2]
    if rng.random() < 0.3:
        options.append(f"objective={rng.choice(['latency', 'memory', 'resources'])}")
    if draws("budget", 0.4 if any(each.startswith("nests") for each in features) else 0.1):
        limits = [f"dsp:{rng.choice([16, 40, 100, 400])}"]
        limits += [f"lut:{rng.choice([5000, 20000, 60000])}"] * (rng.random() < 0.25)
        options.append(f"budget={','.join(limits)}")
    elif draws("unroll", 0.03):
        options.append("unroll=2")
    if draws("torch", 0.03):
        options.append("engine=torch scheduler=gaus")
    if draws("static", 0.05):
        options.append("dynamic=false")
    return " ".join(options), "".join(f"{each}\n" for each in lines) or None
