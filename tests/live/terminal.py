"""A command on a pseudo-terminal of its own, to type at and read from."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time


class Terminal:
    def __init__(self, case, words, columns=100, rows=30, env=None):
        self.fd, inner = os.openpty()
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.process = subprocess.Popen(["setsid", "--ctty", *words], stdin=inner, stdout=inner, stderr=inner,
                                        env={**case.environment, "TERM": "xterm", **(env or {})})
        os.close(inner)
        self.seen, self.position = b"", 0
        case.addCleanup(self.process.wait)
        case.addCleanup(self.process.kill)
        case.addCleanup(os.close, self.fd)

    def _read(self):
        if not select.select([self.fd], [], [], 30)[0]:
            raise AssertionError(f"nothing more came after {self.seen!r}")
        try:
            more = os.read(self.fd, 65536)
        except OSError:
            more = b""
        self.seen += more
        return more

    def type(self, text):
        time.sleep(0.05)
        os.write(self.fd, text.encode())

    def expect(self, pattern):
        while not (found := re.compile(pattern.encode()).search(self.seen, self.position)):
            if not self._read():
                raise AssertionError(f"no {pattern!r} in {self.seen!r}")
        self.position = found.end()

    def finish(self):
        while self._read():
            pass
        self.process.wait()
        return self.seen.decode().replace("\r\n", "\n")
