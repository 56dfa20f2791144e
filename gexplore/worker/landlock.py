"""Ask the Linux kernel to confine this process, native code included, for the rest of its life."""

import ctypes
import os
import signal
import stat
import struct
import sys
from collections.abc import Iterable

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_PARENT_DEATH_SIGNAL, _SET_NO_NEW_PRIVILEGES = 1, 38

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
_TRUNCATE, _DEVICE_IOCTL, _RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
_MAKE_DEVICE = 1 << 6 | 1 << 11
_RIGHTS_ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | _TRUNCATE | _DEVICE_IOCTL | _RESOLVE_UNIX
READ = READ_FILE | READ_DIR
READ_AND_WRITE = ~(EXECUTE | _MAKE_DEVICE)

# What each version of the interface can deny, beyond the versions before it.
_FILE_RIGHTS = {1: (1 << 13) - 1, 2: 1 << 13, 3: _TRUNCATE, 5: _DEVICE_IOCTL, 9: _RESOLVE_UNIX}
_NETWORK_RIGHTS = {4: 0b0011, 10: 0b1100}  # binding and connecting: TCP, then UDP
_ABSTRACT_SOCKETS, _SIGNALS = {6: 1}, {6: 2}

_libc = ctypes.CDLL(None, use_errno=True)


def die_with_parent() -> None:
    if sys.platform == "linux":
        _libc.prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL), 0, 0, 0)


def version() -> int:
    """The kernel's Landlock version; 0 where there is none."""
    if sys.platform != "linux":
        return 0
    return max(0, int(_libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)))


def restrict(grants: Iterable[tuple[str, int]], allow_network: bool, allow_programs: bool) -> None:
    """Deny all that the kernel can deny, except the rights granted on and beneath each path."""
    abi = version()

    def supported(rights: dict[int, int]) -> int:
        return sum(bits for since, bits in rights.items() if since <= abi)

    files, network, scopes = supported(_FILE_RIGHTS), 0, supported(_SIGNALS)
    if allow_programs:
        files &= ~EXECUTE
    if allow_network:
        files &= ~_RESOLVE_UNIX
    else:
        network, scopes = supported(_NETWORK_RIGHTS), scopes | supported(_ABSTRACT_SOCKETS)
    handled = struct.pack("=QQQ", files, network, scopes)
    ruleset = _checked(_libc.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))
    for path, rights in grants:
        try:
            descriptor = os.open(path, os.O_PATH | os.O_CLOEXEC)
        except OSError:
            continue  # what we cannot reach, the target cannot either
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _RIGHTS_ON_FILES
        if rights & files:
            rule = struct.pack("=Qi", rights & files, descriptor)
            _libc.syscall(_ADD_RULE, ruleset, 1, rule, 0)  # a rule that fails only denies more
        os.close(descriptor)
    _checked(_libc.prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    _checked(_libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock refused the rules")
    return result
