"""The real command, as a list of words for a process of its own."""

import sys


def command_line(*arguments, max_bytes=None, max_cpu_s=None):
    """The shell sets the limits: `preexec_fn` runs Python in a fork of this threaded process."""
    words = [sys.executable, "-m", "vision", *map(str, arguments)]
    if not max_bytes:
        return words
    limits = f"ulimit -d {max_bytes // 1024} && ulimit -t {max_cpu_s}"
    return ["sh", "-c", f'{limits} && exec "$@"', "sh", *words]
