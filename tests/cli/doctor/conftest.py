import pytest

from tests.cli.doctor.stubs import Aws


@pytest.fixture
def aws():
    aws = Aws()
    yield aws
    for stub in aws.stubs.values():
        stub.assert_no_pending_responses()
