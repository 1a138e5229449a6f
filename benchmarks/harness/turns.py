"""Runs several processes in turns of a few milliseconds, so that all meet the same noise.

A shared machine's speed wanders by tens of percent within a second, so runs made one after the
other compare badly however short they are. The price is that each turn starts with cold caches
and predictors. Both sides of a ratio pay it equally often, which pulls the ratio slightly
towards 1.
"""

import os
import select
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from .system import Usage, reap


@dataclass(frozen=True)
class Player:
    start: Callable[[], subprocess.Popen[bytes]]
    turn_seconds: float


def take_turns(players: Sequence[Player]) -> list[Usage]:
    """Run every player to its end, one at a time, and return what each used."""
    with ExitStack() as cleanup:
        running = {}
        for index, player in enumerate(players):
            process = cleanup.enter_context(player.start())
            # A stopped process would otherwise outlive an interrupted run.
            cleanup.callback(process.kill)
            # Not send_signal, which could reap the process and lose its usage.
            os.kill(process.pid, signal.SIGSTOP)
            ended = os.pidfd_open(process.pid)
            cleanup.callback(os.close, ended)
            running[index] = process, ended

        usages = {}
        while running:
            for index, (process, ended) in list(running.items()):
                os.kill(process.pid, signal.SIGCONT)
                if select.select([ended], [], [], players[index].turn_seconds)[0]:
                    usages[index] = reap(process)
                    del running[index]
                else:
                    os.kill(process.pid, signal.SIGSTOP)
    return [usages[index] for index in range(len(players))]
