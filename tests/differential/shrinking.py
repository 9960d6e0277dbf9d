"""Takes from a failing kernel all that its kind of fault does not need."""

import re

_NAME = r"[%@]\w+"


def shrunk(verdict, judge):
    """`judge` is a mode of the fuzzer. It calls an undefined kernel that, so none is kept."""
    for candidates in (_targets, _without_ops, _without_marks, _targets, _without_ops):
        skipped = 0
        while skipped < len(kernels := list(candidates(verdict.kernel))):
            [tried] = judge([kernels[skipped]])
            if tried.fails and tried.kind == verdict.kind:
                verdict = tried
            else:
                skipped += 1
    return verdict


def _targets(kernel):
    if kernel.stalls:
        yield kernel._replace(stalls=0)
    if kernel.library:
        yield kernel._replace(library=None)
        for line in re.findall(r"^[^[\n].*\n", kernel.library, re.M):
            yield kernel._replace(library=kernel.library.replace(line, ""))
    for option in (options := kernel.options.split()):
        yield kernel._replace(options=" ".join(each for each in options if each != option))


def _without_marks(kernel):
    for mark in re.finditer(r" (attributes )?\{(gaus|pipeline)(\{.*?\}|[^{}\n])*\}", kernel.text):
        if "gaus.stream" not in mark[0]:
            yield kernel._replace(text=kernel.text[: mark.start()] + kernel.text[mark.end() :])


def _without_ops(kernel):
    """Last to first, each op is dropped with its regions, or else becomes a constant."""
    lines = kernel.text.splitlines()
    for start in reversed(range(len(lines))):
        op = re.match(r"( +)(?:(%.*?) = )?(\w+\.\w+)", lines[start])
        if not op or re.search(r"constant|yield|condition", op[3]):
            continue
        end = start + 1
        if lines[start].endswith("{"):
            end = next(
                n + 1 for n in range(end, len(lines)) if re.match(rf"{op[1]}}}(?!.*{{$)", lines[n])
            )
        rest = "\n".join(lines[end:])
        names, types = re.findall(_NAME, op[2] or ""), _result_types(op[3], lines[start])
        used = [(n, name) for n, name in enumerate(names) if re.search(rf"{name}\b", rest)]
        if all(n < len(types) and re.fullmatch(r"\w+", types[n]) for n, _ in used):
            constants = [
                f"{op[1]}{name} = arith.constant 1{'.0' * ('f' in types[n])} : {types[n]}"
                for n, name in used
            ]
            yield kernel._replace(
                text=_without_dead_ops([*lines[:start], *constants, *lines[end:]])
            )


def _result_types(name, line):
    if ".cmp" in name:
        return ["i1"]
    if found := re.search(r"-> \(([^()]*)\)( : \w+)?( \{)?$", line):
        return found[1].split(", ")
    if name.endswith(".load"):
        return [re.search(r"memref<(?:\d+x)*(\w+)", line)[1]]
    found = re.search(r"(?:to|:) (\w+)$", line)
    return [found[1]] if found else ["index"] * name.startswith(("index.", "affine."))


def _without_dead_ops(lines):
    """The top function and the pops from streams stay."""
    text = "\n".join(lines) + "\n"
    pure = r"^ +(%\w+) = (?!func\.call|.*load %\w+\[\]).*[^{\n]\n"
    symbols = r"^memref\.global[^@]*(@\w+).*\n|^func\.func private (@\w+).*\n(?: .*\n)*\}\n"
    while dead := [
        each[0]
        for each in re.finditer(f"{pure}|{symbols}", text, re.M)
        if len(re.findall(rf"{each[each.lastindex]}\b", text)) == 1
    ]:
        for each in dead:
            text = text.replace(each, "")
    return text
