"""Run a test in another interpreter, where a crash or a hang fails that test alone.

This module imports neither NumPy nor qpool, so a test chooses what its interpreter loads, and in what order.
"""

import atexit
import contextlib
import functools
import importlib
import os
import reprlib
import signal
import subprocess
import sys
import traceback
from multiprocessing.connection import Connection, Pipe

import pytest

from tests.tunings import TUNINGS, on_target, tuned

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc, fork and memory limits")


def child_environment():
    """Return an environment in which a child imports the same qpool and the same tests as this process."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}


class Interpreter:
    """A child that calls functions on request. It leads a process group, so its own children end with it."""

    def __init__(self, *preloaded):
        self.connection, theirs = Pipe()
        source = f"from {__name__} import serve; serve({theirs.fileno()}, {preloaded})"
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-X", "faulthandler", "-c", source],
                env=child_environment(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def call(self, function, args, kwargs, timeout):
        __tracebackhide__ = True
        self.connection.send((function.__module__, function.__name__, args, kwargs, timeout))
        if not self.connection.poll(timeout):
            self.process.send_signal(signal.SIGABRT)  # faulthandler prints where each thread is stuck
            self.process.wait()
            self.close()
            pytest.fail(f"no answer after {timeout} s", pytrace=False)
        try:
            failure, result = self.connection.recv()
        except EOFError:
            failure = f"the interpreter died with status {self.process.wait()}"
            self.close()
        if failure:
            pytest.fail(failure, pytrace=False)
        return result

    def close(self):
        if not self.connection.closed:
            self.connection.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@functools.cache
def shared_interpreter():
    interpreter = Interpreter("tests.conftest")  # for the Hypothesis profile
    atexit.register(interpreter.close)
    return interpreter


def isolated(*, fresh=False, timeout=120):
    """Make a module-level function run in a child interpreter. Its arguments and result must pickle.

    Calls share one child, replaced when it dies, unless `fresh` asks for one with no history and today's
    environment. The fixture `target` and those of `TUNINGS` take effect in the child too.
    """

    def decorate(function):
        @functools.wraps(function, updated=())
        def call(*args, **kwargs):
            __tracebackhide__ = True
            if fresh:
                with contextlib.closing(Interpreter()) as interpreter:
                    return interpreter.call(function, args, kwargs, timeout)
            if shared_interpreter().connection.closed:
                shared_interpreter.cache_clear()
            return shared_interpreter().call(function, args, kwargs, timeout)

        return call

    return decorate


def serve(descriptor, preloaded):
    for module in preloaded:
        importlib.import_module(module)
    with Connection(descriptor) as connection, contextlib.suppress(EOFError):
        while True:
            *request, timeout = connection.recv()
            signal.alarm(timeout + 10)  # ends a hang even if pytest has been killed meanwhile
            connection.send(answer(*request))
            signal.alarm(0)


def answer(module, name, args, kwargs):
    try:
        function = getattr(importlib.import_module(module), name).__wrapped__
        with contextlib.ExitStack() as fixtures:
            if "target" in kwargs:
                fixtures.enter_context(on_target(kwargs["target"]))
            for tuning in TUNINGS.keys() & kwargs:
                fixtures.enter_context(tuned(tuning))
            return None, function(*args, **kwargs)
    except BaseException as error:
        # pytest does not rewrite assertions here, so show the values that a failed one saw.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        values = "".join(f"    {key} = {reprlib.repr(value)}\n" for key, value in frame.f_locals.items())
        return traceback.format_exc() + values, None


def memory_status(field):
    """Return a size from /proc/self/status, such as VmRSS, in bytes."""
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


@contextlib.contextmanager
def memory_cap(extra):
    """Let the address space grow by at most `extra` bytes."""
    import resource  # absent on Windows

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (memory_status("VmSize") + extra, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
