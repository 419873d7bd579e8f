"""The one process that holds SWI-Prolog. It runs as a script, and imports nothing of Tabiya's.

Each line of input is a number of seconds and a goal. Each line of output is that goal's ``Reply``. If
Prolog cannot be started, the only reply is the reason, as a JSON string.
"""

import json
import os
import signal
import sys

MEMORY_BYTES = 3 << 30


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)  # whatever Prolog prints must not pass for a reply
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        cap = MEMORY_BYTES if hard == resource.RLIM_INFINITY else min(MEMORY_BYTES, hard)
        resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        from pyswip import Prolog
    except Exception as error:  # pyswip raises many kinds, and each is for the user to see
        print(json.dumps(f"{type(error).__name__}: {error}"), file=replies, flush=True)
        return

    alarm = getattr(signal, "alarm", lambda seconds: 0)  # ends this process even if its parent is gone
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for line in sys.stdin:
        seconds, goal = line.split(" ", 1)
        alarm(int(seconds))
        (solution,) = list(Prolog.query(goal.rstrip(), maxresult=1, catcherrors=True))
        alarm(0)
        print(solution["Reply"], file=replies, flush=True)
    os._exit(0)


if __name__ == "__main__":
    serve()
