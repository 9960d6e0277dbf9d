"""Follows all paths through the program at once, and leaves structured control flow behind.

A path lies in a block. A branch splits it into the two sides of an `if`, where each goes on for as
long as it is alone. Paths that meet again continue in the block around them, under a flag if some
other path has gone elsewhere. So `break`, `return` and `goto` are all the same.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from gaus_hls.frontends.c.ssa import Buffer, SsaBlock, SsaBuilder, SsaOp, SsaValue, common_block
from gaus_hls.frontends.c.syntax import CFunction
from gaus_pass.mlir.ir.frontends import Position


class NoPathError(Exception):
    """No path gets to the end of the expression at hand."""


@dataclass(eq=False)
class ControlPath:
    block: SsaBlock
    #: The value of each register. One that is missing has its first value, or none.
    cells: dict[Buffer, SsaValue] = field(default_factory=dict)


_Getter = Callable[[ControlPath], SsaValue | None]
_Chooser = Callable[[_Getter], SsaValue | None]
Values = Sequence[SsaValue]


class PathBuilder(SsaBuilder):
    def __init__(self, position: Position) -> None:
        super().__init__(position)
        self.root, self.path = self.block, ControlPath(self.block)
        #: The paths that wait at each target of a jump.
        self._waiting: dict[Hashable, list[ControlPath]] = {}
        #: How many paths have entered a block, less those that were merged within it.
        self._counts = Counter[SsaBlock]()
        self._first: dict[Buffer, SsaValue] = {}
        #: The registers that each loop changes, with the tags that they get.
        self._changed: dict[Hashable, dict[Buffer, frozenset[int]]] = {}

    def restart(self) -> None:
        self.root, self._waiting, self._first = SsaBlock(), {}, {}
        self._counts = Counter([self.root])
        self.resume(ControlPath(self.root))

    def resume(self, path: ControlPath) -> None:
        self.path, self.block = path, path.block

    def jump(self, target: Hashable, path: ControlPath | None = None) -> None:
        self._waiting.setdefault(target, []).append(path or self.path)

    def arrive(self, target: Hashable) -> bool:
        """Goes on with the paths that wait there, if there are any."""
        if paths := self._waiting.pop(target, None):
            self.resume(self._merged(paths))
        return bool(paths)

    def read(self, cell: Buffer, path: ControlPath | None = None) -> SsaValue | None:
        if (value := (path or self.path).cells.get(cell)) or cell.kind != "global":
            return value
        if cell.is_constant:
            return cell.contents.get(0) or self.constant(0, cell.type)
        if cell not in self._first:
            load = SsaOp(
                "load", cell.position, [self.constant(0, "i32")], (), buffer=cell, block=self.root
            )
            self.root.ops.insert(0, load)
            self._first[cell] = load.add_result(cell.type)
            self._first[cell].choices = cell.choices
        return self._first[cell]

    def fork(self, test: SsaValue) -> list[ControlPath | None]:
        """The paths on which it is true and false."""
        truth = None if test.number is None else bool(test.number)
        inverse = self.negated(test)
        for block in self.block.outwards():
            if (
                block.owner
                and block.owner.name == "if"
                and block.owner.operands[0] in (test, inverse)
            ):
                truth = (block.owner.operands[0] is test) == (block is block.owner.blocks[0])
        if truth is not None:
            return [self.path, None] if truth else [None, self.path]
        sides = self.add("if", test, blocks=2).blocks
        self._counts.update([*sides, *self._around(self.block)])
        return [
            ControlPath(sides[0], dict(self.path.cells)),
            ControlPath(sides[1], self.path.cells),
        ]

    def either(self, test: SsaValue, *actions: Callable[[], Values]) -> Values:
        """The values of the first action where `test` holds, and else of the second."""
        end, cells, position = object(), list[Buffer](), self.position
        for path, action in zip(self.fork(test), actions, strict=True):
            if path:
                self.resume(path)
                with suppress(NoPathError):
                    self.position, values = position, action()
                    cells = cells or [Buffer("", each.type, (), position) for each in values]
                    self.path.cells.update(zip(cells, values, strict=False))
                    self.jump(end)
        self.position = position
        if not self.arrive(end):
            raise NoPathError
        return [self.path.cells.pop(each) for each in cells]

    def loop(
        self, header: Hashable, body: Callable[[], None], changed: Sequence[Buffer] = ()
    ) -> SsaOp:
        """`body` jumps to `header` to go round. It is followed anew until nothing more changes."""
        entry, position = self.path, self.position
        carried = self._changed.setdefault(header, dict.fromkeys(changed, frozenset()))
        is_growing = True
        while is_growing:
            self.resume(entry)
            self.position = position
            first = {cell: self.read(cell) for cell in carried}
            op = self.add(
                "while", *(e or self.constant(0, c.type) for c, e in first.items()), blocks=2
            )
            inside, after = op.blocks
            start = ControlPath(inside, dict(entry.cells))
            for cell, value in first.items():
                start.cells[cell] = inside.add_argument(cell.type)
                start.cells[cell].choices = carried[cell].union(value.choices if value else ())
            exits = self._inside(ControlPath(inside, dict(start.cells)), body)
            again, is_growing = exits.pop(header, []), False
            for cell, value in (item for path in again for item in path.cells.items()):
                old = self.read(cell, start)
                if value is not old and not (
                    cell in first and old and value.choices <= old.choices
                ):
                    carried[cell], is_growing = value.choices.union(carried.get(cell, ())), True
            if is_growing:
                entry.block.ops.remove(op)
        self.position = position
        goes_on, choose = self._joined(inside, again)
        inside.yields = [goes_on]
        for cell in first:
            inside.yields.append(choose(partial(self.read, cell)) or self.constant(0, cell.type))
            op.add_result(cell.type)
        self._leave(op, entry, exits)
        after.yields = [after.add_argument(each.type) for each in op.results][: len(first)]
        return op

    def outlined(self, callee: CFunction, body: Callable[[], None]) -> SsaOp:
        """`body` goes into a function of its own, and ends each path with a jump."""
        entry, op = self.path, self.add("call", blocks=1, detail=callee)
        self._leave(op, entry, self._inside(ControlPath(op.blocks[0], entry.cells), body))
        return op

    def at_root(self, cells: list[Buffer], has_path: bool) -> list[SsaValue]:
        """What they hold at the end of the program, which other paths may never reach."""
        choose = self._joined(self.root, [self.path] * has_path)[1]
        return [choose(partial(self.read, e)) or self.constant(0, e.type) for e in cells]

    def _inside(
        self, path: ControlPath, body: Callable[[], None]
    ) -> dict[Hashable, list[ControlPath]]:
        outer, self._waiting = self._waiting, {}
        self._counts[path.block] = 1
        self.resume(path)
        with suppress(NoPathError):
            body()
        inner, self._waiting = self._waiting, outer
        return inner

    def _leave(
        self, op: SsaOp, entry: ControlPath, exits: dict[Hashable, list[ControlPath]]
    ) -> None:
        """Passes what the paths hold out of a loop or a call, and sends each on to its target."""
        inside, results = op.blocks[0], dict[SsaValue, SsaValue]()
        self.position = op.position

        def passed(value: SsaValue) -> SsaValue:
            if value.depth >= inside.depth and value not in results:
                inside.yields.append(value)
                results[value] = op.add_result(value.type)
                results[value].choices = value.choices
            return results.get(value, value)

        rest: ControlPath | None = entry
        for number, (target, paths) in enumerate(exits.items(), 1):
            if rest is None:
                break
            is_taken, choose = self._joined(inside, paths)
            self.resume(rest)
            taken, rest = self.fork(passed(is_taken) if number < len(exits) else self.flag(True))
            if taken:
                cells = {
                    cell: passed(value) for cell, value in self._cells(paths, choose, inside.depth)
                }
                self.jump(target, ControlPath(taken.block, cells))

    def _around(self, block: SsaBlock) -> Iterator[SsaBlock]:
        for each in block.outwards():
            yield each
            if not each.owner or each.owner.name != "if":
                return

    def _merged(self, paths: list[ControlPath]) -> ControlPath:
        if len(paths) == 1:
            return paths[0]
        block = common_block(each.block for each in paths)
        is_reached, choose = self._joined(block, paths)
        merged = ControlPath(block, dict(self._cells(paths, choose, block.depth)))
        for each in self._around(block):
            self._counts[each] -= len(paths) - 1
        if is_reached.number is None:
            self.block = block
            merged.block = self.add("if", is_reached, blocks=2).blocks[0]
            self._counts[merged.block] = 1
        return merged

    def _cells(
        self, paths: list[ControlPath], choose: _Chooser, depth: int
    ) -> Iterator[tuple[Buffer, SsaValue]]:
        first = paths[0].cells
        differing = {cell for each in paths[1:] for cell, _ in first.items() ^ each.cells.items()}
        for cell, same in {c: v for each in paths for c, v in each.cells.items()}.items():
            is_plain = cell not in differing and same.depth <= depth
            if value := same if is_plain else choose(partial(self.read, cell)):
                yield cell, value

    def _joined(self, block: SsaBlock, paths: list[ControlPath]) -> tuple[SsaValue, _Chooser]:
        """At the end of `block`: whether one of the paths was taken, and what it holds."""
        if not paths or paths[0].block is block:
            return self.flag(bool(paths)), lambda get: get(paths[0]) if paths else None
        groups = defaultdict[SsaOp, tuple[list[ControlPath], ...]](lambda: ([], []))
        for path in paths:
            side = next(each for each in path.block.outwards() if each.parent is block)
            assert side.owner
            groups[side.owner][side.owner.blocks.index(side)].append(path)
        branches = []
        for op, members in groups.items():
            (one, then), (other, otherwise) = map(self._joined, op.blocks, members)
            branches.append((op, self.phi(op, one, other) or one, then, otherwise))

        def choose(get: _Getter) -> SsaValue | None:
            found = None
            for op, is_taken, then, otherwise in branches:
                if value := self.phi(op, then(get), otherwise(get)):
                    found = self.select(is_taken, value, found or value)
            return found

        is_reached = self.flag(self._counts[block] == len(paths))
        for _, is_taken, _, _ in branches:
            is_reached = self.binary("ori", is_reached, is_taken)
        return is_reached, choose
