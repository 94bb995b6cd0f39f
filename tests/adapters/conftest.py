"""Each fixture gives every implementation of one port: in memory, on moto, and in the simulations."""

import threading
from itertools import count
from types import SimpleNamespace

import boto3
import pytest
from moto import mock_aws

from tests.simulation import cloud
from tests.simulation.clock import Clock
from tests.simulation.scale.world import Latency, LimiterTable
from tidings.adapters.dynamodb import DynamoStore
from tidings.adapters.limiter_store import DynamoLimiterStore
from tidings.adapters.sqs import SqsQueues
from tidings.core.store import Index, Table
from tidings.testing.memory import MemoryLimiterStore, MemoryQueues, MemoryStore, VirtualRuntime

QUEUES = ["sms-bulk", "router"]
_numbers = count()


class _OneCallAtATime:
    """DynamoDB makes each call atomic and moto does not. Threads still race between calls."""

    def __init__(self, client):
        self._client = client
        self._lock = threading.Lock()

    def __getattr__(self, name):
        def call(**arguments):
            with self._lock:
                return getattr(self._client, name)(**arguments)

        return call


@pytest.fixture(scope="module")
def aws():
    with mock_aws():
        session = boto3.Session()
        yield SimpleNamespace(dynamodb=_OneCallAtATime(session.client("dynamodb")), sqs=session.client("sqs"))


def _keys(prefix=""):
    return [
        {"AttributeName": f"{prefix}pk", "KeyType": "HASH"},
        {"AttributeName": f"{prefix}sk", "KeyType": "RANGE"},
    ]


def _new_table(client, table):
    name = f"{table}-{next(_numbers)}"
    indexes = [
        {
            "IndexName": index.value,
            "KeySchema": _keys(f"{index}_"),
            "Projection": {"ProjectionType": "KEYS_ONLY"},
        }
        for index in Index
        if index.table is table
    ]
    keys = _keys() + [key for index in indexes for key in index["KeySchema"]]
    client.create_table(
        TableName=name,
        KeySchema=_keys(),
        AttributeDefinitions=[{"AttributeName": key["AttributeName"], "AttributeType": "S"} for key in keys],
        BillingMode="PAY_PER_REQUEST",
        **({"GlobalSecondaryIndexes": indexes} if indexes else {}),
    )
    return name


@pytest.fixture(params=["memory", "dynamodb"])
def store(request, aws):
    if request.param == "memory":
        return MemoryStore()
    return DynamoStore(aws.dynamodb, {table: _new_table(aws.dynamodb, table) for table in Table})


@pytest.fixture(params=["memory", "dynamodb", "simulated"])
def limiter_store(request, aws):
    """Makes one process's view of the same items."""
    if request.param == "memory":
        items = MemoryLimiterStore()
        return lambda: items
    if request.param == "dynamodb":
        name = _new_table(aws.dynamodb, Table.CONTROL)
        return lambda: DynamoLimiterStore(aws.dynamodb, name)
    runtime = VirtualRuntime()
    table = _OneCallAtATime(LimiterTable(runtime, Latency(runtime, 0.005)))
    return lambda: DynamoLimiterStore(table, "control")


@pytest.fixture(params=["memory", "sqs", "simulated"])
def queues(request, aws):
    """The port, and a function that receives every visible body of a queue."""
    if request.param == "simulated":
        with Clock(seed=0) as clock:
            port = cloud.Queues({name: cloud.Queue(clock, visibility=30, most_receives=5) for name in QUEUES})
            yield port, lambda queue: [message.body for message in port[queue].receive(1000)]
    else:
        yield _memory_queues() if request.param == "memory" else _sqs_queues(aws.sqs)


def _memory_queues():
    port = MemoryQueues(VirtualRuntime())

    def receive(queue):
        visible = [message for message in port.messages[queue] if message.visible_at <= port.runtime.now()]
        for message in visible:
            message.receives += 1
            message.visible_at += 30
        return [message.body for message in visible]

    return port, receive


def _sqs_queues(client):
    urls = {name: client.create_queue(QueueName=f"{name}-{next(_numbers)}")["QueueUrl"] for name in QUEUES}

    def receive(queue):
        bodies = []
        while messages := client.receive_message(QueueUrl=urls[queue], MaxNumberOfMessages=10).get(
            "Messages"
        ):
            bodies += [message["Body"] for message in messages]
        return bodies

    return SqsQueues(lambda: client, SimpleNamespace(queue_url=urls.get)), receive
