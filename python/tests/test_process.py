"""Threads, signals, forks and devices that lack types, each in an interpreter of its own."""

import os
import platform
import subprocess
import sys
from textwrap import dedent

import pytest


def output(program, **variables):
    command = [sys.executable, "-c", "import gridstride as xp\n" + dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=os.environ | variables, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("device", ["cpu", "wgpu", "opencl"])
def test_a_wait_lets_threads_run_and_answers_ctrl_c(device):
    """The signal comes from a Python thread, which needs the GIL. The work grows until it outlasts that thread's delay."""
    program = """
        import os, signal, threading
        y = xp.linspace(1, 2, 1 << 15, dtype=xp.float32)
        for count in (1, 8, 64, 512):
            z = xp.linspace(1, 2, count, dtype=xp.float32)[:, None, None]
            total = xp.sum(xp.lgamma(xp.lgamma(xp.lgamma(y[:, None] * (y + z)) + y) ** y), axis=(1, 2)).sum()
            totals, timer = [], threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
            try:
                timer.start()
                # A wait that ignored the signal would add its result, since no Python code runs in between.
                totals.extend(map(float, [total]))
                timer.cancel()
            except KeyboardInterrupt:
                print("ignored" if totals else "interrupted", flush=True)
                os._exit(0)
    """
    assert output(program, GRIDSTRIDE_DEVICE=device) == "interrupted"


def test_threads_share_arrays():
    program = """
        from concurrent.futures import ThreadPoolExecutor
        x = xp.zeros((4, 3))
        def count(row):
            for _ in range(100):
                x[row] += row
                float(x.sum())
        list(ThreadPoolExecutor(4).map(count, range(4)))
        print(x[:, 0].tolist())
    """
    assert output(program) == "[0.0, 100.0, 200.0, 300.0]"


@pytest.mark.parametrize("device", ["cpu", "wgpu", "opencl"])
def test_a_forked_child_gets_an_error(device):
    program = """
        import os
        x = xp.arange(100_000) * 2
        int(x.sum())
        if os.fork() == 0:
            for work in (lambda: int(x.sum()), lambda: xp.ones(2)):
                try:
                    work()
                except RuntimeError as error:
                    print("forked" in str(error), flush=True)
            del x
            raise SystemExit(3)
        print(os.waitstatus_to_exitcode(os.wait()[1]), int(x[-1]))
    """
    assert output(program, GRIDSTRIDE_DEVICE=device).split() == ["True", "True", "3", "199998"]


def test_a_forked_child_frees_no_compiled_function():
    """That would take locks which a thread of the parent may have held. A plan keeps the type of its result."""
    program = """
        import collections, gc, os, weakref
        def traced():
            Result = collections.namedtuple("Result", "y")
            double = xp.compile(lambda x: Result(x * 2))
            double(xp.ones(2))
            return double, weakref.ref(Result)
        double, kind = traced()
        if os.fork():
            os.wait()
        del double
        gc.collect(), gc.collect()
        print("kept" if kind() else "freed", flush=True)
    """
    assert output(program).split() == ["kept", "freed"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc tells a handler the exit status")
def test_a_forked_child_leaves_the_drivers_exit_handlers_to_its_parent():
    program = """
        import ctypes, os
        c = ctypes.CDLL(None)
        c.strdup.restype = ctypes.c_void_p
        print_at_exit = lambda text: getattr(c, "__cxa_atexit")(c.puts, ctypes.c_void_p(c.strdup(text)), None)
        xp.Device()
        print_at_exit(b"inherited")
        os.wait() if os.fork() else print_at_exit(b"own")
    """
    assert output(program).split() == ["own", "inherited"]


def test_a_forked_pool_reports_the_error():
    program = """
        import multiprocessing
        def doubled(x):
            return x * 2
        x = xp.ones(2)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for work in (doubled, xp.sum, len):
                pool.map_async(work, [x], error_callback=lambda error: print("forked" in str(error))).wait(20)
    """
    assert output(program).split() == ["True"] * 3


def test_a_fork_before_any_device_is_harmless():
    program = """
        import multiprocessing
        def total(count):
            return xp.arange(count).sum()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print([int(x) for x in pool.map(total, [3, 5])])
    """
    assert output(program) == "[3, 10]"


def test_default_types_are_the_devices_widest():
    program = """
        import numpy as np
        n = xp.asarray(np.arange(3))
        print(*xp.__array_namespace_info__().default_dtypes().values())
        print(*(x.dtype for x in (xp.ones(1), xp.asarray([0.5]), n, n / 2, n.sum(), n.argmax(), xp.fft.fft(n), xp.sqrt(n))))
        print(*(x.dtype for x in (n.astype(float), xp.zeros(1, int), xp.asarray([1], complex), xp.ones_like(np.ones(1), float))))
        for wide in (np.ones(1), [2**40]):
            try:
                xp.asarray(wide)
            except (TypeError, OverflowError) as error:
                print(type(error).__name__)
    """
    assert output(program, GRIDSTRIDE_DEVICE="wgpu", GRIDSTRIDE_PLAIN_WEBGPU="1").splitlines() == [
        "float32 complex64 int32 int32",
        "float32 float32 int32 float32 int32 int32 complex64 float32",
        "float32 int32 complex64 float32",
        "TypeError",
        "OverflowError",
    ]


def test_without_a_driver_the_cpu_serves():
    nothing = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"], os.devnull)
    program = "print(xp.__array_namespace_info__().devices(), xp.ones(3).sum())"
    assert output(program, GRIDSTRIDE_DEVICE="", **nothing) == "(Device('cpu'),) 3.0"
