"""`python stopwatch.py REPORT COMMAND...` runs the command, and writes its time and peak memory to REPORT.

A process starts with its parent's peak memory as its own, so commands are started from this small one.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    start = time.perf_counter()
    code = subprocess.call(command)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    Path(report).write_text(json.dumps({"seconds": seconds, "peak_mb": peak / 1e6}))
    sys.exit(code)
