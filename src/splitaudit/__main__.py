"""Where the command starts. It imports nothing slow until Ctrl-C is taken care of."""

import signal
import sys

INTERRUPTED = 130


def main() -> None:
    interrupts = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        from splitaudit import cli

        cli.main()
    except KeyboardInterrupt, Exception:
        # A library that is interrupted while it loads may raise an error of its own instead.
        if not interrupts:
            raise
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
