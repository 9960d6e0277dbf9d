"""Runs an exported model in PyTorch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.export.graph_signature import InputKind
from torch.utils import _pytree

from gaus_hls.sim.reference.protocol import CallOutcome, Parameter, Reference, Words


class ExportedModel:
    """A `Reference` for a `.pt2` archive. That of its loops tells which data suits them."""

    def __init__(
        self, path: str, _top: object, _includes: object, _defines: object, loops: Reference
    ) -> None:
        self._program, self._loops = torch.export.load(path), loops
        graph, signature = self._program.graph, self._program.graph_signature
        specified = zip(graph.find_nodes(op="placeholder"), signature.input_specs, strict=True)
        self._inputs = [
            getattr(spec.arg, "value", node.meta.get("val"))
            for node, spec in specified
            if spec.kind == InputKind.USER_INPUT
        ]
        outputs = [getattr(each, "meta", {}).get("val") for each in graph.output_node().args[0]]
        tensors = [each for each in (*self._inputs, *outputs) if torch.is_tensor(each)]
        self.parameters: Sequence[Parameter] = [
            each._replace(element=each.element._replace(name="ui8"))
            if tensor.dtype == torch.uint8
            else each
            for each, tensor in zip(loops.parameters, tensors, strict=True)
        ]
        self.results: Sequence[Parameter] = ()
        # PyTorch adds in an order of its own. Half the bits of the significand must agree.
        precision = min((p.element.precision or 53 for p in self.parameters), default=53)
        self.tolerance = max(loops.tolerance, float(f"{2 ** ((1 - precision) / 2):.0e}"))

    def run(self, calls: Sequence[Sequence[Words]]) -> list[CallOutcome]:
        return list(map(self._call, calls, self._loops.run(calls)))

    def _call(self, arguments: Sequence[Words], outcome: CallOutcome) -> CallOutcome:
        given = iter(arguments)
        flat = [
            torch.tensor(next(given)).to(each.dtype) if torch.is_tensor(each) else each
            for each in self._inputs
        ]
        positional, named = _pytree.tree_unflatten(flat, self._program.call_spec.in_spec)
        with torch.no_grad():
            returned = _pytree.tree_leaves(self._program.module()(*positional, **named))
        results = [each for each in returned if torch.is_tensor(each)]
        outputs, inexact = {}, {}
        for (name, _, element, _, result), words in zip(self.parameters, arguments, strict=True):
            if result is not None:
                tensor = results[result].double() if element.precision else results[result]
                words = tensor.detach().numpy().astype(element.dtype)
                inexact[name] = np.full(words.shape, bool(element.precision))
            outputs[name] = words
        return replace(outcome, outputs=outputs, inexact=inexact)
