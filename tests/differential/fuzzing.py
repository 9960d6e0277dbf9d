"""Judges drawn kernels by their native code: as hardware, or as `gaus-prepare` leaves them."""

import math
import re
import traceback
from itertools import combinations
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.differential.grammar.kernels import Kernel
from tests.differential.judge import check_hardware, differences, gaus_opt
from tests.differential.native import NativeError, Program
from tests.differential.signature import signature_of
from tests.differential.stimulus import any_word, runs_of

_MOST_CYCLES = 100_000


class Verdict(NamedTuple):
    kernel: Kernel
    fault: str | None = None
    is_excused: bool = False  # It was refused, for a reason that the grammar foresaw.

    @property
    def fails(self):
        return self.fault is not None and not self.is_excused

    @property
    def kind(self):
        """The fault without the names and figures that differ from kernel to kernel."""
        head, _, rest = self.fault.partition(": ")
        if head == "wrong":
            return "wrong: an unknown word" if " is x " in rest else "wrong"
        rest = re.sub(r"(?s).*?error: ", "", rest, count=1).partition("\n")[0]
        return f"{head}: " + re.sub(r"'[^']*'|\d[\d,.]*", "_", rest)[:100]


def _signature(kernel):
    return signature_of(kernel.text, "kernel")


def _with_aliases(kernel):
    """A signature that passes one memory for two, where the kernel allows that."""
    signature = _signature(kernel)
    needs_apart = re.search(r"memref\.copy|\.parallel|gaus\.(independent|stream)", kernel.text)
    if needs_apart or "gaus.may_alias" not in kernel.text:
        return signature
    passed = list(range(len(signature.arguments)))
    for (n, one), (m, other) in combinations(signature.memories.items(), 2):
        if one.text == other.text:
            passed[m] = passed[n]
    return signature._replace(passed=tuple(passed))


def _native_words(jobs):
    """For each text, signature and seed the words of its runs, or the error that it ends in."""

    def run(number, signature, seed):
        try:
            return program.run(number, runs_of(signature, seed=seed, draw=any_word))
        except NativeError as error:
            return error

    with TemporaryDirectory() as folder:
        try:
            texts, signatures = ([job[n] for job in jobs] for n in (0, 1))
            program = Program(texts, folder, signatures=signatures, checks_bounds=True)
        except NativeError as error:
            return [error] if len(jobs) == 1 else [_native_words([job])[0] for job in jobs]
        return [run(number, *job[1:]) for number, job in enumerate(jobs)]


def guarded(judge, kernel, *arguments):
    try:
        return judge(kernel, *arguments)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        head = f"traceback: {type(error).__name__} in {place.name}"
        return Verdict(kernel, f"{head}\n{traceback.format_exc(-6)}")


def refusal(kernel, diagnostics):
    errors = re.findall(r"^\S+:\d+:\d+: error: (.*)", diagnostics, re.M)
    is_foreseen = any(re.search(each, error) for each in kernel.refusals for error in errors)
    return Verdict(kernel, f"refused: {diagnostics[diagnostics.find('error: ') :]}", is_foreseen)


def as_hardware(kernels):
    def judge(kernel, expected):
        if isinstance(expected, NativeError):
            return Verdict(kernel, f"undefined: {expected}")
        outcome = check_hardware(
            kernel.text,
            kernel.options,
            kernel.library,
            top="kernel",
            seed=kernel.seed,
            draw=any_word,
            stalls=kernel.stalls,
            most_cycles=_MOST_CYCLES,
        )
        if outcome.verilog is None:
            return refusal(kernel, outcome.diagnostics)
        outcome.native = expected
        return Verdict(kernel, outcome.fault)

    jobs = [(each.text, _signature(each), each.seed) for each in kernels]
    for pair in zip(kernels, _native_words(jobs), strict=True):
        yield guarded(judge, *pair)


def as_rewritten(kernels, rewrite):
    """`rewrite` gives a kernel's new text, or a verdict where it has found a fault itself."""
    made = [guarded(rewrite, each) for each in kernels]
    yield from (each for each in made if isinstance(each, Verdict))
    pairs = [pair for pair in zip(kernels, made, strict=True) if isinstance(pair[1], str)]
    words = _native_words(
        [(text, _with_aliases(each), each.seed) for each, new in pairs for text in (each.text, new)]
    )
    for (kernel, _), expected, found in zip(pairs, words[::2], words[1::2], strict=True):
        if isinstance(expected, NativeError):
            yield Verdict(kernel, f"undefined: {expected}")
        elif isinstance(found, NativeError):
            yield Verdict(kernel, f"made undefined: {found}")
        else:
            wrong = differences(_signature(kernel), found, expected)
            yield Verdict(kernel, next((f"wrong: {message}" for _, message in wrong), None))


def as_prepared(kernels):
    return as_rewritten(kernels, _prepared)


def _prepared(kernel):
    """Every fifth is also scheduled: it must be no slower, and a second run must gain nothing."""

    def run(text, name):
        return gaus_opt(text, [name], kernel.options, kernel.library, folder)

    def cycles(text):
        head = re.search(r"func\.func @kernel.*", run(text, "gaus-schedule")[0] or "")
        found = head and re.search(r"gaus\.cycles = (\d+)", head[0])
        return int(found[1]) if found else math.inf

    with TemporaryDirectory() as folder:
        once, diagnostics = run(kernel.text, "gaus-prepare")
        if once is None:
            return refusal(kernel, diagnostics)
        if kernel.seed % 5 or re.search("unroll|budget", kernel.options):
            return once
        before, after, again = map(cycles, (kernel.text, once, run(once, "gaus-prepare")[0]))
    if after > before and not re.search("unroll|_ii", kernel.text):
        return Verdict(kernel, f"slower: {before} cycles became {after}")
    if again != after:
        return Verdict(kernel, f"unsettled: {after} cycles became {again} in a second run")
    return once
