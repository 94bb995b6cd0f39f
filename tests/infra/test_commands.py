"""`tidings init`, `tidings dev` and the Makefile."""

import shutil
import signal
import socket
import subprocess

import boto3
import pytest
import requests

from tests.infra.programs import TIDINGS, dev, run, until
from tidings.adapters.project import load_project


@pytest.fixture
def project(tmp_path):
    run(*TIDINGS, "init", tmp_path / "my project")
    return tmp_path / "my project"


def test_init_gives_the_project_that_the_checkout_has(project, pytestconfig):
    assert load_project(project) == load_project(pytestconfig.rootpath)
    assert (project / "cdk.json").read_text() == (pytestconfig.rootpath / "cdk.json").read_text()


def test_init_fills_gaps_and_overwrites_nothing(project):
    (project / "tidings.toml").write_text('name = "mine"\n')
    (project / "app.py").unlink()

    run(*TIDINGS, "init", cwd=project)

    assert (project / "tidings.toml").read_text() == 'name = "mine"\n'
    assert (project / "app.py").exists()


def descendants(pid):
    pairs = [tuple(map(int, line.split())) for line in run("ps", "-A", "-o", "pid=,ppid=").splitlines()]
    found = {pid}
    while more := {child for child, parent in pairs if parent in found} - found:
        found |= more
    return found - {pid}


def alive(pids):
    rows = [line.split() for line in run("ps", "-A", "-o", "pid=,stat=").splitlines()]
    return {int(pid) for pid, state in rows if not state.startswith("Z")} & pids


def client(service, facts):
    keys = {"aws_access_key_id": facts["accessKeyId"], "aws_secret_access_key": facts["secretAccessKey"]}
    return boto3.client(service, endpoint_url=facts["endpoint"], region_name=facts["region"], **keys)


def test_dev_ignores_the_users_aws_settings_and_leaves_nothing_however_it_ends(project, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        url = f"http://127.0.0.1:{elsewhere.getsockname()[1]}"
        settings = dict.fromkeys(
            ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SSM", "HTTP_PROXY", "http_proxy"], url
        )
        settings |= {"AWS_PROFILE": "production", "AWS_USE_FIPS_ENDPOINT": "true", "AWS_REGION": "eu-west-1"}
        with dev(project, **settings, no_proxy="", NO_PROXY="") as (process, facts):
            assert client("events", facts).describe_event_bus(Name=facts["eventBus"])["Name"] == facts["name"]
            assert requests.get(facts["consoleUrl"]).ok
            second = subprocess.run([*TIDINGS, "dev"], cwd=project, capture_output=True, text=True)
            assert (second.returncode, "already running" in second.stderr) == (1, True)
            children = descendants(process.pid)

            process.send_signal(signal.SIGTERM)

            assert process.wait(30) == 0
            assert facts["consoleUrl"] in process.stdout.read()
            assert children and not alive(children)
            assert not (project / ".tidings" / "local.json").exists()
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()

    # Without Node there can be no synth, so this start shows that the template was kept.
    with dev(project, PATH="", TMPDIR=str(scratch)) as (process, facts):
        client("lambda", facts).invoke(FunctionName="tidings-sweeper")
        children = descendants(process.pid)
        assert len(children) >= 3, "the supervisor, the emulator and a function"

        process.kill()

        until(lambda: not alive(children))
        assert list(scratch.iterdir()) == []


def test_dev_names_a_port_that_is_taken(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = subprocess.run([*TIDINGS, "dev", "--port", port], cwd=project, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"Cannot listen on port {port}" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(("target", "missing"), [("demo", "Node.js"), ("test-unit", "Python 3.11")])
def test_make_names_a_missing_prerequisite_in_one_line(target, missing, pytestconfig, tmp_path):
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(pytestconfig.rootpath / name, tmp_path)
    done = subprocess.run(
        [shutil.which("make"), target],
        cwd=tmp_path,
        env={"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    [line] = done.stderr.splitlines()
    assert done.returncode != 0
    assert missing in line
