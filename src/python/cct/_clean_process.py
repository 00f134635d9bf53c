"""A process that has imported PyTorch and done nothing else. A fork of it makes each call."""

import atexit
import contextlib
import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from cct import _sending
from cct._process import Unsendable, flush_output, settle_autograd, warm_up

_PR_SET_PDEATHSIG = 1


class _Server:
    def __init__(self) -> None:
        self.connection, its_end = multiprocessing.Pipe()
        paths = [str(Path(__file__).parents[1]), *filter(None, sys.path)]
        with its_end:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(its_end.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[its_end.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
                cwd="/",
                start_new_session=True,
            )

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.connection.close()


# By the process that started it, since a fork of the caller needs one of its own.
_servers: dict[int, _Server] = {}
_one_at_a_time = threading.Lock()


@atexit.register
def _stop_server() -> None:
    if server := _servers.pop(os.getpid(), None):
        server.stop()


def call(function: Callable[..., str], *args: Any) -> str:
    """Raises `Unsendable` if it would not be the same call there, and otherwise what it raises."""
    __tracebackhide__ = True
    request = _sending.pack(function, args)
    with _one_at_a_time:
        if os.getpid() not in _servers:
            _servers[os.getpid()] = _Server()
        connection = _servers[os.getpid()].connection
        try:
            connection.send_bytes(request)
            answer = connection.recv()
        except BaseException as error:
            _stop_server()
            if isinstance(error, EOFError | OSError):
                raise Unsendable("that process died") from None
            raise
    if isinstance(answer, Exception):
        raise answer
    return str(answer)


def _answer(request: bytes) -> str | Exception:
    try:
        return _sending.make_call(request)
    except (Unsendable, ValueError, TypeError) as error:
        # As plain text, since its own class and arguments may not go back.
        kind = next(k for k in (Unsendable, ValueError, TypeError) if isinstance(error, k))
        return kind(str(error))
    except BaseException as error:
        return Unsendable(f"{type(error).__name__}: {error}")


def _serve(connection: Connection) -> None:
    """Until the caller closes its end, or dies."""
    warm_up()
    settle_autograd()
    while True:
        request = connection.recv_bytes()
        if (child := os.fork()) == 0:
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            answer = _answer(request)
            flush_output()
            connection.send(answer)
            os._exit(0)
        if os.waitpid(child, 0)[1] != 0:
            return


if __name__ == "__main__":
    with contextlib.suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
    os._exit(0)
