"""The worker's handler, in a process with a lower CPU priority.

On Lambda each function has CPU of its own. Here they share a few cores, and a campaign would slow an OTP.
"""

import os

os.nice(10)

from tidings_functions.worker import handler as handler  # noqa: E402
