"""A program at a terminal of its own."""
import fcntl
import os
import select
import struct
import termios
from typing import Any

from harness.hosts import Host
from harness.processes import Word
from harness.waiting import wait_for


class Terminal:
    def __init__(self, host: Host, *command: Word, columns: int = 100, **options: Any) -> None:
        self.screen = ""
        self.keyboard, device = os.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.program = host.start(*command, stdin=device, stdout=device, stderr=device,
                                  preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
                                  **options)
        os.close(device)

    def type(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def read(self) -> str:
        """All that it has printed so far."""
        try:
            while select.select([self.keyboard], [], [], 0)[0]:
                self.screen += os.read(self.keyboard, 1 << 16).decode(errors="replace")
        except OSError:
            pass  # the program has ended
        return self.screen

    def wait_for(self, text: str) -> None:
        try:
            wait_for(lambda: text in self.read(), f"{text!r} on the screen")
        except AssertionError as error:
            raise AssertionError(f"{error}; it shows {self.screen[-2000:]!r}") from None

    def close(self) -> None:
        """Hangs up."""
        os.close(self.keyboard)
