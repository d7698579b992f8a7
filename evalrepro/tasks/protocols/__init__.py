"""Protocols, which read a benchmark's own files as a suite of ordinary tasks."""

from evalrepro.tasks.protocols.base import Protocol
from evalrepro.tasks.protocols.bigbench import BigBench
from evalrepro.tasks.protocols.gauntlet import Gauntlet
from evalrepro.tasks.protocols.mmlu import Mmlu
from evalrepro.tasks.protocols.promptsource import PromptSource
from evalrepro.tasks.protocols.superni import SuperNi

PROTOCOLS: dict[str, type[Protocol]] = {
    "bigbench": BigBench,
    "gauntlet": Gauntlet,
    "mmlu": Mmlu,
    "promptsource": PromptSource,
    "superni": SuperNi,
}
