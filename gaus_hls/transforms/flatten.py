"""Asks for a nest to run as one pipeline."""

from gaus_hls.transforms.editing import Draft, Environment, add_directive, holds_loops, loops, nests


def flatten(function: Draft, _: Environment, loop: tuple[int, ...] = ()) -> None:
    """Marks the loops with these numbers, or else each nest, with `gaus.flatten`."""
    every = [op for _, op in loops(function.body)]
    chosen = [every[each] for each in loop if each < len(every)] if loop else nests(function)
    for op in chosen:
        if op in every and holds_loops(op) and not op.directives.flatten:
            add_directive(op, "flatten")
            function.note(op, "flattened a nest")
