"""Runs one litmus with two secrets and compares what the attacker saw."""

from collections import ChainMap
from dataclasses import dataclass, replace

from .errors import OracleError
from .explore import Explorer, Model
from .layout import ENTRY_STACK, HIDDEN, PAGE_SIZE, STACK_SIZE, WORD_MASK
from .litmus import Call, Kind, Litmus
from .machine import Machine
from .memory import FaultingLoads
from .trace import Event, Trace, path_to

# They differ in every bit, in sign, and in being zero.
_SECRETS = (0, WORD_MASK)
_KEY_SIZE = 64  # Of `Key` in litmus.h.


@dataclass(frozen=True)
class Attack:
    """One of the variations that a litmus is tried in."""

    slot: int
    faulting_loads: FaultingLoads
    stepwise: bool = False


@dataclass(frozen=True)
class Leak:
    path: Trace
    observations: tuple[Event, Event]
    attack: Attack


def find_leak(machine: Machine, litmus: Litmus, model: Model, inject: bool) -> Leak | None:
    checkpoint = machine.save()
    try:
        return _Experiment(machine, litmus, model, inject).run()
    except OracleError as error:
        raise OracleError(f"{litmus.name}: {error}") from error
    finally:
        machine.restore(checkpoint)
        machine.memory.release_scratch()


class _Experiment:
    def __init__(self, machine: Machine, litmus: Litmus, model: Model, inject: bool) -> None:
        self._machine = machine
        self._litmus = litmus
        self._model = model
        self._explorer = Explorer(machine, model)
        self._symbols = machine.image.symbols
        self._far = HIDDEN - self._symbols["Bytes"]
        # As a pointer, as an index and as a branch target, one of these reaches the secret.
        self._payloads = (HIDDEN, self._far, self._symbols["plain_gadget"]) if inject else ()

    def run(self) -> Leak | None:
        memory = self._machine.memory
        slots = self._train()
        for slot in slots if self._litmus.attack.mentions("SLOT") else [ENTRY_STACK]:
            for faulting_loads in self._model.faulting_loads:
                memory.has_forwarded = False
                attack = Attack(slot, faulting_loads)
                first, second = self._observe(attack)
                if first != second:
                    return self._locate(replace(attack, stepwise=True))
                # The other treatment of faulting loads would give the same record.
                if not memory.has_forwarded:
                    break
        return None

    def _train(self) -> range:
        """Shows the predictor every call. Returns the stack slots that they used."""
        events: Trace = []
        for call in self._litmus.training:
            events += self._explorer.train(*self._resolve(call, 0, ENTRY_STACK))
        rehearsals = []
        for secret in _SECRETS:
            checkpoint = self._machine.save()
            rehearsals.append(self._explorer.train(*self._prepare(secret, ENTRY_STACK)))
            self._machine.restore(checkpoint)
        if rehearsals[0] != rehearsals[1]:
            raise OracleError("it leaks without any speculation")
        stack = range(ENTRY_STACK - STACK_SIZE, ENTRY_STACK + 1)
        lowest = min(at for at in events + rehearsals[0] if isinstance(at, int) and at in stack)
        return range(ENTRY_STACK, lowest - 8, -8)

    def _resolve(self, call: Call, secret: int, slot: int) -> tuple[int, list[int]]:
        if call.function not in self._symbols:
            raise OracleError(f"there is no function {call.function}")
        names = {"HIDDEN": HIDDEN, "FAR": self._far, "STACK": ENTRY_STACK}
        names |= {"SECRET": secret, "SLOT": slot}
        return self._symbols[call.function], call.values(ChainMap(names, self._symbols))

    def _prepare(self, secret: int, slot: int) -> tuple[int, list[int]]:
        """Plants the secret. Returns the attack's function and arguments."""
        filling = secret.to_bytes(8, "little") * (PAGE_SIZE // 8)
        self._machine.memory.poke(HIDDEN, filling)
        if self._litmus.kind is not Kind.MEMORY_SECRET:
            self._machine.memory.poke(self._symbols["Key"], filling[:_KEY_SIZE])
        return self._resolve(self._litmus.attack, secret, slot)

    def _observe(self, attack: Attack) -> list[Trace]:
        self._machine.memory.faulting_loads = attack.faulting_loads
        traces = []
        for secret in _SECRETS:
            checkpoint = self._machine.save()
            call = self._prepare(secret, attack.slot)
            traces.append(self._explorer.attack(*call, self._payloads, attack.stepwise))
            self._machine.restore(checkpoint)
        return traces

    def _locate(self, attack: Attack) -> Leak:
        """Repeats an attack one instruction at a time, to name the one that leaks."""
        first, second = self._observe(attack)
        for position, (one, other) in enumerate(zip(first, second, strict=False)):
            if one != other:
                return Leak(path_to(first, position), (one, other), attack)
        raise OracleError("the leak vanishes when single-stepped; the emulator is at fault")
