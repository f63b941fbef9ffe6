"""What the firmware's and the chair's mutation tests share."""

import os
import signal


def passes_in_child(run_tests, patience_s=60):
    """`run_tests` gives an exit status. A mutant may crash or never return."""
    if not (child := os.fork()):
        try:
            for stream in 1, 2:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            signal.alarm(patience_s)
            os._exit(run_tests())
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def has_unexplained(tried, survivors, harmless_file):
    """Prints the survivors that `harmless_file` does not list, and the totals."""
    listed = harmless_file.read_text().splitlines()
    unexplained = [survivor for survivor in survivors if survivor not in listed]
    print(*unexplained, sep="\n")
    harmless = len(survivors) - len(unexplained)
    print(f"{tried} mutants: {tried - len(survivors)} killed, {harmless} harmless, {len(unexplained)} unexplained")
    return bool(unexplained)
