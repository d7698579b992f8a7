"""What runs in the sandbox: it sets the limits, runs one program, and says how that ended.

Standard input holds a token and then the program. Only a program that runs to its end gets the token printed, so an
early `exit(0)` is no pass.
"""

import os
import resource
import sys
import time


def main() -> None:
    seconds, memory, file_size = map(int, sys.argv[1:])
    token, _, source = sys.stdin.buffer.read().decode(errors="replace").partition("\n")
    verdict = os.dup(1)
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    limits = {resource.RLIMIT_AS: memory, resource.RLIMIT_FSIZE: file_size, resource.RLIMIT_CPU: seconds}
    for kind, limit in (limits | {resource.RLIMIT_NOFILE: 32, resource.RLIMIT_CORE: 0}).items():
        resource.setrlimit(kind, (limit, limit))
    try:
        exec(compile(source, "<program>", "exec"), {})
        ending = f"{token} {time.process_time()}"
    except BaseException as error:
        ending = f"{type(error).__name__} {getattr(error, 'name', None) or getattr(error, 'msg', None) or error}"
    os.write(verdict, ending[:200].encode(errors="replace"))
    os._exit(0)


if __name__ == "__main__":
    main()
