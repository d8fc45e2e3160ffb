"""Worker processes, started by a script that takes no care: no guard round its top level."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.media.footage import walks, write_video
from tests.recorder.servers import wait_for

WITH_A_DECODER_IN_THE_GARBAGE = """
import gc, sys, av
from vision.batch import run_batch

gc.disable()
container = av.open(sys.argv[1])
container.streams.video[0].thread_type = "FRAME"
container.streams.video[0].thread_count = 2
next(container.decode())
garbage = [container]
garbage.append(garbage)
del container, garbage
print(len(list(run_batch(gc.collect, [2, 2], jobs=2))))
"""

WITH_ENDLESS_WORK = """
import os, signal, sys, time
from vision import batch, workers

def work(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(1000)

signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.argv[1] == "command":
    workers.allow_forking()
list(batch.run_batch(work, [1, 2, 3], jobs=2))
"""


@contextmanager
def running(folder, script, argument):
    (folder / "script.py").write_text(script)
    command = [sys.executable, folder / "script.py", argument]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_workers_inherit_nothing_of_a_program_with_threads(tmp_path):
    video = write_video(tmp_path / "a.mp4", walks(), 2)
    with running(tmp_path, WITH_A_DECODER_IN_THE_GARBAGE, video) as process:
        assert process.communicate(timeout=60)[0] == b"2\n"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("caller", ["command", "library"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_busy_workers_end_with_their_parent(tmp_path, caller, stop):
    with running(tmp_path, WITH_ENDLESS_WORK, caller) as process:
        workers = [psutil.Process(int(process.stdout.readline())) for _ in range(2)]
        process.send_signal(stop)
        assert process.wait(60) == -stop
        wait_for(lambda: all(map(has_ended, workers)))
