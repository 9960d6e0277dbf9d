"""Loads and arithmetic. Each operand that could make an op undefined is guarded."""

from tests.differential.grammar.affine import affine, computed, term, within
from tests.differential.grammar.memories import argument, table
from tests.differential.grammar.scopes import Index
from tests.differential.words import FLOATS, width_of

_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_FLOAT_PREDICATES = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno".split()  # noqa: SIM905
_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
_FUNCTIONS = (
    *("exp", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc", "rsqrt"),
    *("cbrt", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "powf"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)


def literal(scope, t):
    if t in FLOATS:
        return scope.constant(scope.pick(0.5, 1.5, -2.5, 0.1, 3.0, -0.75), t)
    power = 1 << scope.rng.randrange(width_of(t))
    large = scope.pick(power + scope.pick(-1, 0, 1), -power, scope.rng.getrandbits(width_of(t)))
    return scope.constant(scope.pick(1, 2, 3, 5, -1, large, large, large), t)


def scalar(scope, t):
    """A value that costs no access, and by preference one that nothing uses yet."""
    if scope.unused and scope.chance(0.8):
        return converted(scope, *scope.unused.pop(), t)
    known = [each.name for each in scope.values if each.type == t]
    if known and scope.chance(0.6):
        return scope.recent(known)
    if scope.indices and scope.chance(0.25):
        return converted(scope, scope.recent(scope.indices).name, "index", t)
    if scope.chance(0.4):
        return literal(scope, t)
    if t == "index":  # Its port is too narrow for all but small numbers.
        return converted(scope, scalar(scope, "i64"), "i64", t)
    passed = dict(scope.function.scalars)
    if t not in passed:
        scope.function.scalars.append((t, scope.function.parameter(t)))
    return dict(scope.function.scalars)[t]


def expression(scope, t, depth=1):
    if depth and scope.chance(0.75):
        return combined(scope, expression(scope, t, depth - 1), expression(scope, t, 0), t)
    if scope.unused or scope.chance(0.25):
        return scalar(scope, t)
    memories = [each for each in scope.memories if each.element == t or scope.chance(0.3)]
    if "table" in scope.module.statements and scope.chance(0.4):
        memory = table(scope)
    elif memories and scope.chance(0.85):
        memory = scope.recent(memories)
    else:
        memory = argument(scope, scope.element() if t == "index" else t)
    return converted(scope, load(scope, memory), memory.element, t)


def load(scope, memory, subscripts=None):
    return scope.define("{}.load {}".format(*place(scope, memory, subscripts)))


def store(scope, value, memory, subscripts=None):
    scope.emit("{0}.store {2}, {1}".format(*place(scope, memory, subscripts), value))


def subscripts_of(scope, memory):
    earlier = [at for name, at in scope.places if name == memory.name]
    if earlier and scope.chance(0.3):
        return scope.pick(*earlier)
    share = 0.4 if "indirect" in scope.module.statements else 0.03
    found = [
        affine(indirect(scope, size)) if scope.chance(share) else within(scope, term(scope), size)
        for size in memory.shape
    ]
    scope.places.append((memory.name, found))
    return found


def place(scope, memory, subscripts=None):
    """The dialect of an access, and what follows its name."""
    subscripts = (
        subscripts_of(scope, memory) if subscripts is None else list(map(affine, subscripts))
    )
    is_affine = all(each.is_affine for each in subscripts) and scope.chance(0.9)
    texts = (str(each) if is_affine else computed(scope, each) for each in subscripts)
    return "affine" if is_affine else "memref", f"{memory.name}[{', '.join(texts)}] : {memory.type}"


def indirect(scope, size):
    """An index below `size` that depends on data, and collides often where `size` is small."""
    scope.note("indirect subscripts")
    size = min(size, scope.pick(2, 4, size, size))
    keys = [each for each in scope.memories if each.element not in FLOATS and each.shape]
    if not keys or scope.chance(0.2):
        keys = [argument(scope, scope.pick("i8", "i32", "index"), (scope.module.extent,))]
    memory = scope.pick(*keys)
    t, key = (
        memory.element,
        load(scope, memory, [within(scope, term(scope), n) for n in memory.shape]),
    )
    if t != "index":
        key = scope.define(f"arith.{scope.pick('index_cast', 'index_castui')} {key} : {t} to index")
    if size & (size - 1) == 0:
        name, operand = "andi", size - 1
    else:
        name, operand = scope.pick(("remui", size), ("minui", size - 1), ("andi", size - 1))
    key = scope.define(f"arith.{name} {key}, {scope.constant(operand, 'index')} : index")
    return Index(key, 0, size - 1)


def condition(scope):
    if scope.indices and scope.chance(0.4):
        left, right = (
            computed(scope, term(scope)),
            computed(scope, term(scope) + scope.pick(0, 1, 2)),
        )
        return compared(scope, left, right, "index")
    t = scope.element()
    return compared(scope, expression(scope, t, 0), scalar(scope, t), t)


def compared(scope, left, right, t):
    if t in FLOATS:
        return scope.define(f"arith.cmpf {scope.pick(*_FLOAT_PREDICATES)}, {left}, {right} : {t}")
    predicate = scope.pick(*_PREDICATES, *_PREDICATES[2:])
    if t == "index" and scope.chance(0.3):
        return scope.define(f"index.cmp {predicate}({left}, {right})")
    return scope.define(f"arith.cmpi {predicate}, {left}, {right} : {t}")


def combined(scope, left, right, t):
    """Most often by an op that loses no operand's bits."""
    if scope.chance(0.25 if t in FLOATS else 0.03):
        inner = t if t in FLOATS else "f32"
        found = _math_op(scope, *(converted(scope, e, t, inner) for e in (left, right)), inner)
        left = converted(scope, found, inner, t)
    if scope.chance(0.6 if "arithmetic" in scope.module.statements else 0.08):
        return (_float_op if t in FLOATS else _integer_op)(scope, left, right, t)
    if t in FLOATS:
        return _rounded(
            scope, scope.pick("addf", "mulf", *["subf"] * (left != right)), left, right, t
        )
    names = ["addi", "addi", "muli", "muli", *["subi", "xori"] * (left != right)]
    return _op(scope, scope.pick(*names), left, right, t)


def slow(scope, left, right, t):
    """An op that takes cycles, so that a recurrence through it is worth breaking."""
    product = scope.define(f"arith.mul{'if'[t in FLOATS]} {left}, {right} : {t}")
    return scope.define(f"arith.add{'if'[t in FLOATS]} {product}, {right} : {t}")


def _op(scope, name, left, right, t):
    if t == "index" and scope.chance(0.5):
        return scope.define(f"index.{name[:-1]} {left}, {right}")
    return scope.define(f"arith.{name} {left}, {right} : {t}")


def _integer_op(scope, left, right, t):
    def constant(number):
        return scope.constant(number, t)

    width = width_of(t)
    kinds = ["logic", "limit", "shift", "division", "division", "select", "cast"]
    kind = scope.pick(*kinds, *(["size"] if t == "index" else ["extended", "count"]))
    kind = "power" if kind == "count" and scope.chance(0.3) else kind
    scope.note(f"integer ops: {kind}")
    match kind:
        case "logic":
            return _op(scope, scope.pick("andi", "ori"), left, right, t)
        case "limit":
            return _op(scope, scope.pick("maxsi", "maxui", "minsi", "minui"), left, right, t)
        case "shift":
            if scope.chance(0.5):
                left, right = (
                    _op(scope, "addi", left, right, t),
                    constant(scope.rng.randrange(width)),
                )
            else:
                right = _op(scope, scope.pick("andi", "minui"), right, constant(width - 1), t)
            return _op(scope, scope.pick("shli", "shrsi", "shrui"), left, right, t)
        case "division":
            return _division(scope, left, right, t)
        case "select":
            return scope.define(
                f"arith.select {compared(scope, left, right, t)}, {left}, {right} : {t}"
            )
        case "cast":
            other = scope.pick("i1", "i4", "i12", "i32", "i48", "index", "index", "f32")
            left = converted(scope, converted(scope, left, t, other), other, t)
        case "size":
            left = _op(scope, "muli", left, scope.define("index.sizeof"), t)
        case "count":
            left = scope.define(f"math.{scope.pick('absi', 'ctlz', 'cttz', 'ctpop')} {left} : {t}")
        case "power":  # 0 has no negative power.
            if scope.chance(0.5):
                left = _op(scope, "ori", left, constant(1), t)
            else:
                right = scope.pick(constant(3), _op(scope, "maxsi", right, constant(0), t))
            left = scope.define(f"math.ipowi {left}, {right} : {t}")
        case "extended":
            name = scope.pick("addui", "subui", "mulsi", "mului")
            second = t if name[0] == "m" else "i1"
            (low, high), assigned = scope.results([t, second])
            scope.emit(
                f"{assigned}arith.{name}_extended {left}, {right} : {t}" + ", i1" * (name[0] != "m")
            )
            left, right = low.name, converted(scope, *high, t)
    return _op(scope, "addi", left, right, t)


def _division(scope, left, right, t):
    """No divisor is 0 or -1."""
    name, half = scope.pick(*_DIVISIONS), 1 << width_of(t) - 1
    if scope.chance(0.6):
        divisors = (2, 3, 7, 8, 10, 255, -5, -4, 1000, 1 << 33, 10**10, half - 1, -half)
        divisor = scope.pick(*(each for each in divisors if -half <= each < half))
        left, right = _op(scope, "addi", left, right, t), scope.constant(divisor, t)
    else:
        guard, limit = scope.pick(("maxsi", 1), ("minsi", -2))
        right = _op(scope, guard, right, scope.constant(limit, t), t)
    if name == "ceildivsi" and t == "index":  # MLIR negates the dividend of `index.ceildivs`.
        left = _op(scope, "ori", left, scope.constant(1, t), t)
    return _op(scope, name, left, right, t)


def _mode(scope, t):
    if "rounding" not in scope.module.statements or scope.chance(0.4):
        return ""
    scope.note("rounding modes")
    return " " + scope.pick(*_MODES[: -1 if t == "f64" else None])


def _rounded(scope, name, left, right, t):
    return scope.define(f"arith.{name} {left}, {right}{_mode(scope, t)} : {t}")


def _float_op(scope, left, right, t):
    kind = scope.pick(
        "divide", "root", "negate", "limit", "limit", "select", "cast", "cast", "bits"
    )
    scope.note(f"float ops: {kind}")
    match kind:
        case "divide":
            return _rounded(scope, "divf", left, right, t)
        case "root":
            left = scope.define(f"math.sqrt {scope.define(f'math.absf {left} : {t}')} : {t}")
        case "negate":
            left = scope.define(f"arith.negf {left} : {t}")
        case "limit" if scope.chance(0.5):
            return _op(scope, scope.pick("maximumf", "minimumf"), left, right, t)
        case "limit":  # Of two zeros these may give either.
            left = _op(scope, scope.pick("maxnumf", "minnumf"), left, literal(scope, t), t)
        case "select":
            return scope.define(
                f"arith.select {compared(scope, left, right, t)}, {left}, {right} : {t}"
            )
        case "cast":
            other = scope.pick(*FLOATS, "i8", "i32", "i64")
            left = converted(scope, converted(scope, left, t, other), other, t)
        case "bits":  # The bits of a NaN are not defined.
            bits, is_number = (
                f"i{width_of(t)}",
                scope.define(f"arith.cmpf ord, {left}, {left} : {t}"),
            )
            left = scope.define(f"arith.select {is_number}, {left}, {literal(scope, t)} : {t}")
            word = scope.define(f"arith.bitcast {left} : {t} to {bits}")
            word = _op(scope, "xori", word, scope.constant(5, bits), bits)
            left = scope.define(f"arith.bitcast {word} : {bits} to {t}")
    return _rounded(scope, "addf", left, right, t)


def _math_op(scope, left, right, t):
    kind = scope.pick("integral", "fused", "remainder", "class", *["function"] * 4)
    scope.note(f"math ops: {kind}")
    match kind:
        case "integral":
            name = scope.pick("ceil", "floor", "round", "roundeven", "trunc")
            left = scope.define(f"math.{name} {left} : {t}")
        case "fused" if width_of(t) > 16:  # Native code would round a narrower one twice.
            return scope.define(f"math.fma {left}, {right}, {scalar(scope, t)} : {t}")
        case "remainder":
            left = scope.define(f"arith.remf {left}, {right} : {t}")
        case "class":  # The sign of a NaN is not defined.
            name = scope.pick("isfinite", "isnan")  # MLIR 22 lowers no other.
            test = scope.define(f"math.{name} {left} : {t}")
            signs = f"{scope.constant(-1.5, t)}, {scope.constant(0.5, t)}"
            sign = scope.define(f"arith.select {test}, {signs} : {t}")
            left = scope.define(f"math.copysign {left}, {sign} : {t}")
        case "function":
            left = _function(scope, left, right, t)
    return _rounded(scope, "addf", left, right, t)


def _function(scope, left, right, t):
    """From and to bf16. That hides the last bits, in which two libraries may differ."""
    name, inner = scope.pick(*_FUNCTIONS), scope.pick("f32", "f32", "f64")
    operands = [
        scope.define(f"arith.extf {converted(scope, each, t, 'bf16')} : bf16 to {inner}")
        for each in (left, right)[: 1 + (name in ("atan2", "powf"))]
    ]
    found = scope.define(f"math.{name} {', '.join(operands)} : {inner}")
    return converted(scope, scope.define(f"arith.truncf {found} : {inner} to bf16"), "bf16", t)


def converted(scope, value, source, target):
    def through(middle):
        return converted(scope, converted(scope, value, source, middle), middle, target)

    if source == target:
        return value
    widens, mode = width_of(target) > width_of(source), ""
    if source in FLOATS and target in FLOATS:
        if width_of(source) == width_of(target):
            return through("f32")
        name, mode = ("arith.extf", "") if widens else ("arith.truncf", _mode(scope, target))
    elif source in FLOATS:
        if target in ("index", "i1"):
            return through("i32")
        name, size = (
            scope.pick("arith.fptosi", "arith.fptoui"),
            scope.define(f"math.absf {value} : {source}"),
        )
        limit = scope.constant(
            2.0 ** min(width_of(target) - 2, 15 if source == "f16" else 62), source
        )
        fits = scope.define(f"arith.cmpf olt, {size}, {limit} : {source}")
        value = value if name == "arith.fptosi" else size
        value = scope.define(
            f"arith.select {fits}, {value}, {scope.constant(1.5, source)} : {source}"
        )
    elif target in FLOATS:
        # Native code reaches bf16 by way of f32, and would round a wider integer twice.
        if source == "index" or (target == "bf16" and width_of(source) > 24):
            return through("i16")
        name = scope.pick("arith.sitofp", "arith.uitofp")
    elif "index" in (source, target):
        name = scope.pick("arith.index_cast", "arith.index_castui", "index.casts", "index.castu")
    else:
        name = scope.pick("arith.extsi", "arith.extui") if widens else "arith.trunci"
    return scope.define(f"{name} {value}{mode} : {source} to {target}")
