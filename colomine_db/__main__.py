"""The process behind `colomine` and `python -m colomine_db`."""

import atexit
import gc


def run() -> None:
    # Searching the libraries' objects for cycles, at start and exit, is a fifth of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from colomine_db.cli import main

    main(prog_name="colomine")


if __name__ == "__main__":
    run()
