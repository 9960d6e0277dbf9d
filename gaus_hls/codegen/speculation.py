"""Builds the checks of a loop that speculates, and its way back when one of them fails."""

import math

from dialect_adapters.software.ir.program import Op, Value
from dialect_adapters.software.problem.recovery import ADDRESSES
from gaus_hls.codegen.accesses import addresses_of
from gaus_hls.codegen.control import Timed, delay
from gaus_hls.codegen.counters import Rewind
from gaus_hls.codegen.frames import Frame
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, any_of, compare, concat, mux, select, wire


class Speculator:
    """That of the loop whose iterations `frame` runs. Without speculation it adds nothing."""

    def __init__(self, frame: Frame) -> None:
        self._frame, self._timeline, self._plan = frame, frame.timeline, frame.region.speculation
        self._recovery = recovery = frame.region.recovery
        self._ii, self._judged = frame.timeline.ii or frame.timeline.length, recovery.judged
        self.births = dict(recovery.births)
        self._stalls = recovery.may_stall
        #: High in cycle 0 of an iteration that starts at the worst II.
        self.again = wire() if self._stalls else ZERO
        self._is_resumed = Timed(self.again, frame.timeline, name="resumed")
        #: By cause, whether the next iteration must start again.
        self._failures: dict[str, Signal] = {}
        self.rewind = None
        if self._stalls and self._drops and self._judged is not None:
            self.rewind = Rewind(wire(), self._judged - self._ii)

    @property
    def _drops(self) -> bool:
        """Whether the next iteration has started by the time that it is judged."""
        return self._judged is not None and self._judged >= self._ii

    def build_checks(self) -> None:
        """Call it once the steps are built, and before the carried values have their times."""
        frame, plan = self._frame, self._plan
        for load, (is_hit, word) in frame.forwarded.items():
            hits = [(self._meets(each, load), each) for each in self._recovery.sources(load)]
            is_hit.assign(any_of(hit for hit, _ in hits))
            stored = ((hit, frame.read(store.stored, frame.start(store))) for hit, store in hits)
            word.assign(select(stored)[: word.width])
        if self._stalls and (judged := self._judged) is not None:
            wrong = (
                frame.predicate(each, judged) & (frame.read(each.operands[0], judged) ^ truth)
                for each, truth in plan.expected.items()
            )
            self._failures = {
                "the slow side of a branch": any_of(wrong),
                "a word that was still to be stored": self._is_too_close(judged),
            }

    def carried(self, argument: Value, time: int) -> Signal:
        """What an iteration that is not the first takes in cycle `time`."""
        frame, timeline, ii = self._frame, self._timeline, self._ii
        following = frame.region.body.carried[argument]
        early = frame.read(self._plan.guessed.get(argument, following), time + ii)
        right = frame.call.timed(following)
        if not self._stalls or self._judged is None:
            return early
        if argument not in self._plan.guessed:
            if right.timeline is not timeline:
                return early
            # The register that it comes from serves for both, unless a dropped iteration loads it.
            loaded = right.time + (time + ii - right.time - 1) // ii * ii
            if right.time < time + ii and loaded > self._judged - ii:
                right.life = math.inf
                return early
        late = timeline.held(self._surviving(right, time + ii), time + self._recovery.worst_ii)
        return mux(timeline.read(self._is_resumed, time), late, early)

    def result(self, value: Value) -> Timed:
        """That of the last iteration, whatever those that ran ahead of it have computed."""
        timed = self._frame.call.timed(value)
        return self._surviving(timed, 0) if self._plan.runs_ahead else timed

    def launch(self, goes_on: Timed, decided: int) -> Signal:
        """Whether an iteration in cycle `decided` starts the next. It also builds the way back."""
        timeline, judged = self._timeline, self._judged
        is_trusted = self._plan.runs_ahead and self._drops
        launches = ONE if is_trusted else timeline.read(goes_on, decided)
        if judged is None:
            return launches
        continues, is_due = timeline.read(goes_on, judged), timeline.at(judged)
        fails = continues & any_of(self._failures.values())
        if self._drops:
            timeline.drop(judged, is_due & (fails | ~continues if is_trusted else fails))
        else:
            launches &= ~timeline.read(Timed(fails, timeline, judged, name="failed"), decided)
        if self._stalls:
            wait = self._recovery.worst_ii - judged
            self.again.assign(delay(is_due & fails, wait, timeline.task.enable))
            counts = is_due & continues & timeline.task.enable
            causes = {cause: counts & each for cause, each in self._failures.items()}
            self._frame.call.hardware.stalls_when(
                timeline, causes, self._recovery.worst_ii - self._ii
            )
        if self.rewind:
            self.rewind.happens.assign(is_due & fails)
        return launches

    def _surviving(self, value: Timed, least: int) -> Timed:
        """The same from a cycle, `least` or later, that no dropped iteration reaches."""
        timeline, reach = self._timeline, (self._judged or 0) - self._ii
        if value.timeline is not timeline or (time := max(reach + 1, least)) <= value.time:
            return value
        return Timed(timeline.read(value, time), timeline, time, name="resume")

    def _meets(self, store: Op, load: Op) -> Signal:
        """Whether the store writes the word that the load reads in the same cycle."""
        frame = self._frame
        written, read = self._words(store, time := frame.start(store), load, frame.start(load))
        is_stored = self._timeline.at(time) & frame.predicate(store, time)
        return is_stored & compare("eq", written, read)

    def _is_too_close(self, judged: int) -> Signal:
        """Whether the next iteration loads a word before an earlier one has stored it."""
        frame, timeline, ii, hits = self._frame, self._timeline, self._ii, []
        stores: dict[tuple[Op, Op], tuple[Timed, Timed, Signal]] = {}
        for (store, load, _), gap in self._recovery.too_close():
            now = self._recovery.start_of(ADDRESSES)
            if (store, load) not in stores:
                known = min(frame.start(store), now + ii)
                written, read = self._words(store, known, load, now)
                parts = (written, frame.predicate(store, known))
                address, runs = (Timed(each, timeline, known, name="pending") for each in parts)
                stores[store, load] = address, runs, read
            address, runs, read = stores[store, load]
            is_pending = timeline.at(now + gap) & timeline.read(runs, now + gap)
            is_same = compare("eq", timeline.read(address, now + gap), read)
            hits.append(is_pending & frame.predicate(load, now) & is_same)
        if not hits:
            return ZERO
        found = Timed(any_of(hits), timeline, now, name="hit")
        return timeline.at(judged - ii) & timeline.read(found, judged - ii)

    def _words(self, store: Op, stored: int, load: Op, loaded: int) -> tuple[Signal, Signal]:
        """Two signals that are equal if the accesses, as they are in those cycles, meet."""
        frame, parts = self._frame, list[tuple[Signal, Signal]]()
        pairs = zip(
            addresses_of(frame, store, stored), addresses_of(frame, load, loaded), strict=True
        )
        for one, other in pairs:
            parts.append((one.bits, other.bits))
            parts += (
                (one.banks.get(number, ZERO), other.banks.get(number, ZERO))
                for number in sorted(one.banks.keys() | other.banks.keys())
            )
        written, read = zip(*parts, strict=True)
        return concat(*written), concat(*read)
