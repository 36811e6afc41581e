import asyncio
from concurrent.futures import ThreadPoolExecutor


def run_async(coroutine):
    """In a thread, since Playwright keeps a loop running in this one once any test has used it."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()
