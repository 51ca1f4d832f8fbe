"""Watches a process's memory."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil


def peak_memory(pid, work, measure=lambda info: info.rss):
    """The most that the process held while `work` ran, in bytes."""
    process, peak = psutil.Process(pid), 0
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        while wait([done], 0.01).not_done:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, measure(process.memory_info()))
        done.result()
    return peak
