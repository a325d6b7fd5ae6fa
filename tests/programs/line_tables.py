"""Holds python_line_at, in LIBRARY, against co_lines for some large modules. Prints how many were checked, and wrong."""

import argparse
import ctypes
import struct
import sys
import typing

line_at = ctypes.CDLL(sys.argv[1]).python_line_at
pending = [compile(open(module.__file__).read(), "", "exec") for module in (argparse, typing)]
checked = wrong = 0
for code in pending:
    pending += [each for each in code.co_consts if hasattr(each, "co_lines")]
    described = struct.pack("Q5I", 0, sys.version_info.minor, code.co_firstlineno, 0, 0, len(code.co_linetable))
    for start, end, line in code.co_lines():
        for offset in {start, end - 2} if line and end > start else ():
            checked += 1
            wrong += line_at(described + code.co_linetable, ctypes.c_int64(offset)) != line
print(checked, wrong)
