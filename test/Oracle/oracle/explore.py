"""The speculation model: which wrong paths exist, and how far each one runs.

A conditional branch goes down its other edge. An indirect call or jump goes to every target that
any of those reached in this litmus. A return goes to the top of a shadow stack and to every site
that any return reached; if its address was overwritten, as in a retpoline, only to the first. Loads
get wrong values in `injected` litmus functions, or in all with --inject-everywhere. The accesses
that are observed are loads, stores, prefetches, cache flushes and each lane of a gather.

Following the shadow stack does not count as a misprediction. In a loop, a wrong path repeats the
same nested misprediction at most twice.

In injection mode, each load on the right path, `pop` and `ret` included, receives in turn a pointer
to the secret, an index that reaches it, the address of a gadget, and each value that the location
has held since the last `lfence`. The one exception is a `ret` straight after a store to its slot
and an `lfence`.

A load from an unmapped page reads what the wrong path stored there, or always zero; both are tried.
A faulting division yields zero. Stores to read-only memory succeed, and later loads see them.

Litmus files are linked with Inputs/support/plain.s, which stands for unhardened code. Thread-local
storage starts zeroed. Constructors run first, so randpolines take their final form. For the vault,
a closed page reads as zeros, `read` gives the secret, and a return is predicted only to sites on
its own side of a gate. With ORACLE_KERNEL_STACK=1 in the environment, the stack and the code are in
the upper half, as a kernel's are.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .decode import Block, Decoder, Op
from .errors import OracleError
from .layout import EXIT
from .machine import Frame, Machine
from .memory import FaultingLoads
from .trace import Cause, Fork, Squash, Trace

_LONGEST_CALL = 100_000  # In blocks, on the right path.
_INDIRECT = (Op.INDIRECT_JUMP, Op.INDIRECT_CALL)
_PREDICTED = (Op.BRANCH, Op.RETURN, *_INDIRECT)
_STOPPING = (Op.FENCE, Op.TRAP, Op.SYSCALL)
# A poisoned stack pointer still names the same slot.
_USER_BITS = (1 << 47) - 1


@dataclass(frozen=True)
class Model:
    window: int = 400  # Instructions from the first misprediction until all is squashed.
    nesting: int = 2  # Mispredictions in flight at once.
    repeats: int = 2  # How often one wrong path, in a loop, repeats the same misprediction.
    faulting_loads: tuple[FaultingLoads, ...] = tuple(FaultingLoads)


class Explorer:
    """Runs calls on a machine, and remembers their targets as a branch predictor would."""

    def __init__(self, machine: Machine, model: Model) -> None:
        self._machine = machine
        self._memory = machine.memory
        self._model = model
        self._plain = machine.image.section("plain_text")
        # Dictionaries serve as ordered sets.
        self._seen_targets: dict[int, None] = {}
        # The return stack offers code behind a gate only what that code has pushed.
        self._returns_by_side: dict[bool, dict[int, None]] = {False: {}, True: {}}
        self._trace: Trace = []
        self._decoder = machine.blocks
        self._next = EXIT

    def train(self, function: int, arguments: list[int]) -> Trace:
        """Runs a call with no speculation."""
        self._begin(arguments, self._machine.blocks)
        for block in self._right_path(function):
            top = self._machine.shadow
            target = self._retire(block)
            if target == EXIT or target in self._plain:
                continue
            if block.op in _INDIRECT:
                self._seen_targets[target] = None
            elif block.op is Op.RETURN and not self._is_redirected(top, target):
                self._seen_returns[target] = None
        return self._trace

    def attack(
        self, function: int, arguments: list[int], payloads: Sequence[int], stepwise: bool
    ) -> Trace:
        """Runs a call with every wrong path. With `payloads`, loads go wrong too."""
        machine = self._machine
        self._begin(arguments, machine.steps if stepwise or payloads else machine.blocks)
        journal = self._memory.journal
        fenced = len(journal)
        just_stored: int | None = None
        settled: int | None = None
        for block in self._right_path(function):
            if payloads and block.op is not Op.FENCE and block.start not in self._plain:
                self._corrupt_loads(block, payloads, fenced, settled)
            top, stores = machine.shadow, len(journal)
            target = self._retire(block)
            if block.op is Op.FENCE:
                fenced, settled = len(journal), just_stored
            else:
                settled = None
                just_stored = self._memory.last_store if len(journal) > stores else None
            for cause, wrong in self._predictions(block, top, target):
                self._fork(cause, wrong, self._model.window, 1)
        return self._trace

    @property
    def _seen_returns(self) -> dict[int, None]:
        return self._returns_by_side[self._machine.kernel.protection.is_open]

    def _begin(self, arguments: list[int], decoder: Decoder) -> None:
        self._machine.enter(arguments)
        self._trace = self._memory.accesses = []
        self._decoder = decoder

    def _right_path(self, function: int) -> Iterator[Block]:
        """Yields each block, for the caller to `_retire`."""
        self._next = function
        for _ in range(_LONGEST_CALL):
            if self._next == EXIT:
                return
            yield self._decoder[self._next]
        raise OracleError("the call does not return")

    def _retire(self, block: Block) -> int:
        describe = self._machine.image.describe
        if block.op is Op.TRAP:
            raise OracleError(f"the right path traps at {describe(block.site)}")
        self._trace.append(block)
        self._memory.last_fault = None
        self._next = self._machine.execute(block)
        if block.op is Op.SYSCALL:
            self._machine.call_kernel()
        if (fault := self._memory.last_fault) is not None:
            raise OracleError(f"the right path faults on {fault:#x} near {describe(block.start)}")
        return self._next

    def _is_redirected(self, top: Frame | None, target: int) -> bool:
        """Whether the latest return found another address in the slot that its call wrote."""
        slot = self._machine.return_slot
        return (
            top is not None
            and top.return_address != target
            and not (top.slot ^ slot) & _USER_BITS
            and self._memory.last_fault != slot
        )

    def _predictions(self, block: Block, top: Frame | None, target: int) -> list[tuple[Cause, int]]:
        """Where else the block that just ran could have been predicted to go."""
        guesses = []
        if block.op is Op.BRANCH and block.site not in self._plain:
            guesses = [(Cause.WRONG_EDGE, block.end), (Cause.WRONG_EDGE, block.target)]
        elif block.op in _INDIRECT:
            guesses = [(Cause.WRONG_TARGET, seen) for seen in self._seen_targets]
        elif block.op is Op.RETURN:
            shadow = top.return_address if top else EXIT
            guesses = [(Cause.SHADOW_RETURN, shadow)]
            if not self._is_redirected(top, target):
                guesses += [(Cause.WRONG_RETURN, at) for at in self._seen_returns if at != shadow]
        return [(cause, guess) for cause, guess in guesses if guess not in (target, EXIT)]

    def _fork(self, cause: Cause, address: int, window: int, depth: int) -> None:
        checkpoint = self._machine.save()
        self._trace.append(Fork(cause))
        self._wrong_path(address, window, depth)
        self._trace.append(Squash())
        self._machine.restore(checkpoint)

    def _wrong_path(self, address: int, window: int, depth: int) -> None:
        machine, model = self._machine, self._model
        tried: Counter[tuple[int, int]] = Counter()
        while window > 0:
            block = self._decoder[address]
            self._trace.append(block)
            if block.body >= window:
                machine.run(address, window)
                return
            window -= block.body + (block.op is not Op.NEXT)
            top = machine.shadow
            address = machine.execute(block)
            if block.op in _STOPPING:
                return
            if block.op not in _PREDICTED:
                continue
            for cause, wrong in self._predictions(block, top, address):
                # Following the shadow stack is what returns do anyway, so it costs no nesting.
                deeper = depth + (cause is not Cause.SHADOW_RETURN)
                if deeper <= model.nesting and tried[block.site, wrong] < model.repeats:
                    tried[block.site, wrong] += 1
                    self._fork(cause, wrong, window, deeper)

    def _corrupt_loads(
        self, step: Block, payloads: Sequence[int], fenced: int, settled: int | None
    ) -> None:
        """Follows one instruction with each wrong value that one of its loads could get."""
        for address, size in self._loads_of(step):
            # Straight after a store to its slot and a fence, a return's load cannot fault.
            if step.op is Op.RETURN and address == settled:
                continue
            values = {(word.to_bytes(8, "little") * 4)[:size]: Cause.INJECTION for word in payloads}
            # Stale values may be secret, so equal ones are not merged: that would show.
            stale = list(self._memory.former_contents(address, size, fenced))
            for value, cause in [*values.items(), *((old, Cause.STORE_BYPASS) for old in stale)]:
                self._fork_load(cause, step, address, value)

    def _loads_of(self, step: Block) -> list[tuple[int, int]]:
        checkpoint, length = self._machine.save(), len(self._trace)
        loads = self._memory.loads = []
        self._machine.execute(step)
        self._memory.loads = None
        self._machine.restore(checkpoint)
        del self._trace[length:]
        return loads

    def _fork_load(self, cause: Cause, step: Block, address: int, value: bytes) -> None:
        memory = self._memory
        checkpoint = self._machine.save()
        self._trace += [Fork(cause), step]
        true_value = memory.peek(address, len(value))
        memory.poke(address, value)
        memory.last_store = None
        following = self._machine.execute(step)
        # Only this load is fooled, unless the instruction wrote its result back.
        if memory.last_store != address:
            memory.poke(address, true_value)
        self._wrong_path(following, self._model.window, 1)
        self._trace.append(Squash())
        self._machine.restore(checkpoint)
