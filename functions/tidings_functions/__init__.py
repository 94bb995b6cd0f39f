"""One thin module per Lambda function; `wiring` builds what they share."""

import gc
import os
import sys
from contextlib import suppress

# Performance tuning for workers. It must run before any other import and before any thread starts.
if "TIDINGS_LANE" in os.environ:
    # Imports create many objects and little garbage. The handler enables GC after its first batch.
    gc.disable()
    # Pin to one core: passing the GIL between cores costs a quarter of a batch's CPU.
    if sys.platform == "linux":
        with suppress(OSError):
            _cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, [_cores[os.getpid() % len(_cores)]])
    # Looking for plugins reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Import it before pydantic, or it builds models for every kind of AWS event.
    import aws_lambda_powertools.utilities.batch  # noqa: F401
