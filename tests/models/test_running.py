import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from stilltrue._models.running import loading


def test_a_fork_waits_for_another_threads_load():
    library_lock, inside = threading.Lock(), threading.Event()

    def load(seconds=0.0):
        with loading(), library_lock:
            inside.set()
            time.sleep(seconds)

    with ThreadPoolExecutor() as pool:
        pool.submit(load, 0.3)
        assert inside.wait(30)
        child = multiprocessing.get_context("fork").Process(target=load)
        child.start()
        child.join(10)
        child.kill()
        child.join()
        pool.submit(load).result(10)
    assert child.exitcode == 0
