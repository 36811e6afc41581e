"""The sandbox's handle on a pipeline."""

import gc
import json
from collections.abc import Callable

# As in the compiler's worker: what importing makes lives for ever.
gc.disable()
from kernelpad.lab.run import run_pipeline  # noqa: E402
from kernelpad.page.pipelines import options_of  # noqa: E402

gc.freeze()
gc.enable()


def run(request: str, printed: Callable[[str], object]) -> str:
    job = json.loads(request)
    outcome = run_pipeline(job["source"], job["passes"], job["python"], options_of(job), printed)
    return json.dumps(outcome)


run  # noqa: B018 (the value of this script)
