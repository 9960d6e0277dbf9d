"""Short ways to write loop kernels on i32."""

import re

WORDS = "memref<128xi32>"


def function(body, arguments="", attributes="", name="f", **types):
    """A function of %k and the memories %A and %B, whose `types` may carry attributes.

    In `body`, `%x = A[i + 1]` is a load, `B[i] = %x` a store, and `%y = %x * %k` arithmetic.
    """
    types = {"A": WORDS, "B": WORDS} | types

    body = body.replace(";", "\n")

    def place(match):
        subscripts = re.sub(r"(?<![%\w])([ijl])\b", r"%\1", match["at"])
        tag = match["tag"] or ""
        return f"%{match['memory']}[{subscripts}] {tag} : {types[match['memory']].split(' {')[0]}"

    access, tag = r"(?P<memory>[A-Z])\[(?P<at>[^]]*)\]", r"(?P<tag> \{tag[^}]*\})?"
    body = re.sub(rf"= {access}{tag}", lambda m: f"= affine.load {place(m)}", body)
    stored = rf"(?<!%){access} = (?P<value>%\w+){tag}"
    body = re.sub(stored, lambda m: f"affine.store {m['value']}, {place(m)}", body)
    for sign, op in (("*", "muli"), ("+", "addi")):
        body = re.sub(rf"= (%\w+) \{sign} (%\w+)", rf"= arith.{op} \1, \2 : i32", body)
    listed = ", ".join(
        filter(None, (*(f"%{m}: {t}" for m, t in types.items()), "%k: i32", arguments))
    )
    attributes = attributes and f"attributes {{{attributes}}}"
    return f"func.func @{name}({listed}) {attributes} {{\n{body}\nreturn\n}}\n"


def loop(body, bounds="0 to 16", attributes="", variable="i"):
    return f"affine.for %{variable} = {bounds} {{;{body};}} {{{attributes}}};"


def partition(kind, factor=1, dim=0):
    return f'gaus.partition = [{{dim = {dim}, kind = "{kind}", factor = {factor}}}]'
