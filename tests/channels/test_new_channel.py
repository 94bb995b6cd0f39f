"""A channel needs no edit to the core. The journey runs in its own process, since channels are global."""

import subprocess
import sys


def test_a_channel_made_in_a_test_needs_no_edit_to_the_core(pytestconfig):
    code = "import tests.support.made_up_channels; from tests.channels.journey import run; print(run())"

    done = subprocess.run(
        [sys.executable, "-c", code], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )

    assert (done.stdout, done.stderr) == ("finished\n", "")
