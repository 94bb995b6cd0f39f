import json
import random
from collections import Counter
from pathlib import Path

import pytest

from tests.benchmarks import report
from tests.benchmarks.cost_stories import STEPS, index_writes, run_use
from tests.benchmarks.costing import batch_sizes
from tests.benchmarks.result import Check
from tests.benchmarks.tables import Refused, Tables
from tests.support.workflows import NOTE, flow
from tidings.config.lanes import Sizing
from tidings.config.model import parse_config
from tidings.core.channel import Channel
from tidings.core.store import Index
from tidings_cli.__main__ import main
from tidings_cli.cost import model
from tidings_cli.cost.figures import ByBatch, Figures, Use
from tidings_cli.cost.prices import MONTH, Charge
from tidings_cli.cost.traffic import Arrival, batch_fill

ROOT = Path(__file__).parents[2]
SES = '[[providers]]\nname = "ses"\ntype = "ses"\nsender = "a@example.com"\nrate = 14\n'
SMTP = SES.replace('"ses"', '"smtp"') + 'endpoint = "smtp://mail.example.com"\nsecret = "relay"\n'
NOTHING = Use(**dict.fromkeys(Use.model_fields, 0))


@pytest.fixture
def cost(tmp_path, capsys):
    def run(*arguments, config=SES, code=0):
        (tmp_path / "tidings.toml").write_text(config)
        with pytest.raises(SystemExit) as stop:
            main(["cost", *map(str, arguments), "--project", str(tmp_path)])
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return json.loads(out) if "--json" in arguments else out + err

    return run


def parts(document):
    return document["fullBatches"]["parts"]


def test_a_million_deliveries_are_priced_as_by_hand():
    use = Use(
        messages=1,
        invocations=0.1,
        seconds=0.01,
        cpu_seconds=0.004,
        read_units=3,
        write_units=2,
        index_write_units=3,
        table_bytes=1000,
        index_bytes=500,
        log_bytes=200,
        metric_bytes=100,
    )

    bill = model.sending(use, parse_config({}), 1_000_000)

    assert bill == pytest.approx(
        {
            Charge.EVENTS: 1,
            Charge.QUEUE_REQUESTS: 0.48,
            Charge.INVOCATIONS: 0.02,
            Charge.DURATION: 0.172,
            Charge.WRITES: 1.25,
            Charge.INDEX_WRITES: 1.875,
            Charge.READS: 0.375,
            Charge.STORAGE: 0.379,
            Charge.RECOVERY: 0.202,
            Charge.LOGS: 0.116,
            Charge.METRIC_LOGS: 0.049,
        },
        abs=0.001,
    )


def test_an_idle_stack_is_priced_as_by_hand():
    inventory = model.Inventory(polled_queues=10, alarms=20, dashboards=1, keys=1, secrets=1, schedules=1)

    bill = model.idle(inventory, NOTHING, parse_config({}))

    assert bill == pytest.approx(
        {
            Charge.POLLING: 2.628,
            Charge.QUEUE_REQUESTS: 0.096,  # Seven dead ends every other minute, and two queues each minute.
            Charge.METRICS: 0.6,
            Charge.ALARMS: 2,
            Charge.DASHBOARDS: 3,
            Charge.KEYS: 1,
            Charge.SECRETS: 0.4,
        },
        abs=0.001,
    )


def test_the_command_and_the_docs_give_one_price_for_a_million_emails(cost):
    million = parts(cost("--email", 1_000_000, "--json"))

    assert f"**${million['EMAIL']:.2f}**" in (ROOT / "docs" / "performance.md").read_text(encoding="utf-8")


def test_the_bill_grows_with_volume_and_adds_up(cost):
    one, ten = (cost("--email", count, "--json") for count in (10**7, 10**8))

    assert parts(ten)["EMAIL"] == pytest.approx(10 * parts(one)["EMAIL"], abs=0.1)
    assert parts(ten)["idle"] == parts(one)["idle"] == cost("--json")["fullBatches"]["total"]
    for column in ("parts", "charges"):
        assert sum(ten["fullBatches"][column].values()) == pytest.approx(ten["fullBatches"]["total"], abs=0.1)
    assert ten["oneAtATime"]["total"] > ten["fullBatches"]["total"]


def test_receipts_are_counted_only_where_they_come_and_are_wanted(cost):
    assert parts(cost("--email", 10**6, "--json"))["receipts"] > 0
    assert "receipts" not in parts(cost("--email", 10**6, "--no-receipts", "--json"))
    assert "receipts" not in parts(cost("--email", 10**6, "--json", config=SMTP))


def test_the_config_of_the_environment_shapes_the_bill(cost):
    config = SES + '[env.archive]\nretention = "365d"\nstatus_events = true\n'
    plain, kept = (
        cost("--email", 10**6, *env, "--json", config=config) for env in ([], ["--env", "archive"])
    )
    sms = '[[providers]]\nname = "sns"\ntype = "sns"\nrate = 20\n'

    storage = [each["fullBatches"]["charges"]["DynamoDB storage"] for each in (plain, kept)]
    assert storage[1] == pytest.approx(storage[0] * 368 / 33, rel=0.02)
    assert "status events" in kept["notIncluded"] and "status events" not in plain["notIncluded"]
    assert parts(cost("--json", config=SES + sms))["idle"] > parts(plain)["idle"]


def test_analytics_is_a_part_of_its_own_that_grows_with_the_volume(cost):
    off = parts(cost("--email", 10**6, "--json"))
    few, many = (
        parts(cost("--email", n, "--json", config="analytics = true\n" + SES)) for n in (10**6, 10**8)
    )

    assert "analytics" not in off and few["idle"] == pytest.approx(off["idle"] + 3 * Charge.ALARMS.price)
    assert 0 < 30 * few["analytics"] < many["analytics"] < 50
    assert "Analytics" in cost(config="analytics = true\n" + SES)


def test_a_trickle_pays_for_the_hours_that_it_uses_and_comes_one_at_a_time(cost):
    few, many = (cost("--email", count, "--json") for count in (73, 10**6))

    # Four metrics, each for a tenth of the month, less the hours that get two messages.
    metrics = few["evenTraffic"]["charges"]["Custom metrics"] - 2 * Charge.METRICS.price
    assert metrics == pytest.approx(4 * 0.1 * Charge.METRICS.price, abs=0.01)
    assert many["evenTraffic"]["total"] == pytest.approx(many["oneAtATime"]["total"], abs=0.02)


def test_even_traffic_fills_batches_by_a_window_or_once_the_workers_are_busy():
    alone = NOTHING.model_copy(update={"invocations": 1, "seconds": 0.1})
    measured = ByBatch(busy=NOTHING.plus(alone, 0.1), quiet=alone)

    def fill(rate, batch):
        return batch_fill(Arrival.EVEN, rate * MONTH, Sizing(30, batch, concurrency=3), measured)

    assert [fill(1, 10), fill(150, 10), fill(999, 10)] == pytest.approx([1, 5, 10], abs=0.11)
    for rate in (1, 20, 100):
        sizes = batch_sizes(rate, Sizing(30, 50, 3), 5000, random.Random(1))
        assert fill(rate, 50) == pytest.approx(sum(sizes) / len(sizes), rel=0.06)


def test_bulk_lanes_cost_less_for_their_larger_batches(cost):
    usual, bulk = (cost("--email", 10**7, *more, "--json") for more in ([], ["--priority", "bulk"]))

    assert bulk["fullBatches"]["total"] < bulk["evenTraffic"]["total"] < usual["evenTraffic"]["total"]


@pytest.mark.parametrize(
    "verbs",
    [["send"], ["batch", "send"], ["send", "delay", "throttle", "wait_for", "send"], ["send", "delay"] * 6],
)
def test_a_workflow_s_requests_are_priced_at_up_to_three_tenths_over_a_metered_run(cost, tmp_path, verbs):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates" / "NOTE.toml").write_text("sample = { n = 1 }\n" + NOTE.partition("in_app")[0])
    (tmp_path / "workflows").mkdir()
    (tmp_path / "workflows" / "FLOW.toml").write_text(flow(*map(STEPS.get, verbs)))
    config = SES + "[categories.orders]\n"

    plain, runs = (
        cost("--email", verbs.count("send") * 10**6, *more, "--json", config=config)["oneAtATime"]
        for more in ([], ["--workflow", "FLOW=1000000"])
    )

    metered = model.running(run_use([STEPS[verb] for verb in verbs], 0).quiet, parse_config({}), 1)
    counted = (Charge.QUEUE_REQUESTS, Charge.WRITES, Charge.INDEX_WRITES, Charge.READS)
    added = sum(runs["charges"][each.label] - plain["charges"][each.label] for each in counted)
    assert 1 <= added / sum(metered[each] * 10**6 for each in counted) <= 1.3
    # One event starts a run, and its sends need none.
    assert runs["charges"][Charge.EVENTS.label] == 1 and runs["parts"]["workflows"] > 1


def test_more_endpoints_and_slower_ones_cost_more(cost):
    def charges(*options):
        config = '[[providers]]\nname = "webhook"\ntype = "webhook"\nrate = 25\n'
        return cost("--webhook", 10**6, *options, "--json", config=config)["oneAtATime"]["charges"]

    one, slow, three = charges(), charges("--endpoint-ms", 1050), charges("--endpoints", 3)

    assert slow["Lambda duration"] - one["Lambda duration"] == pytest.approx(13.33, abs=0.02)
    assert three["DynamoDB writes"] > 2 * one["DynamoDB writes"]
    assert three["EventBridge events"] == one["EventBridge events"]


def test_no_index_is_written_twice_for_a_delivery_unless_it_waits():
    email, _, _, _, held, *_ = index_writes().values()

    assert email == {Index.USER: 1, Index.ADDRESS: 1, Index.TRACE: 1}
    assert held == {Index.USER: 1, Index.ADDRESS: 1, Index.DUE: 2}


def test_a_warm_worker_has_the_price_that_the_docs_give(cost):
    assert "keepWarm" not in parts(cost("--json"))
    assert parts(cost("--json", config="keep_warm = { email = 2 }\n" + SES))["keepWarm"] == 17.52
    assert "$8.76" in (ROOT / "docs" / "cost.md").read_text(encoding="utf-8")


def test_the_text_gives_the_total_and_says_what_is_left_out(cost):
    text = cost("--email", 2_000_000)

    assert f"${cost('--email', 2_000_000, '--json')['fullBatches']['total']:.2f}" in text
    assert "2,000,000 EMAIL" in text and "Not included: provider fees" in text


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["--in-app", 5], 1, "--in-app: the project has no IN_APP provider"),
        (["--email", -1], 2, "--email"),
        (["--email", "many"], 2, "--email"),
        (["--email", "1,000,000"], 2, "1,000,000,000,000, written without commas"),
        (["--workflow", "WELCOME"], 2, "such as WELCOME=50000"),
        (["--workflow", "WELCOME=-1"], 2, "such as WELCOME=50000"),
        (["--workflow", "WELCOME=1"], 1, 'no workflow "WELCOME"'),
    ],
)
def test_a_volume_that_cannot_be_priced_is_refused(cost, arguments, code, cause):
    assert cause in cost(*arguments, code=code)


def test_each_mistake_gets_a_line(cost):
    unknown = cost("--sms", 5, "--slack", 5, "--workflow", "NOPE=5", code=1)
    unreadable = cost("--workflow", "A", "--workflow", "B=1,000", code=2)

    assert all(each in unknown for each in ("no SMS provider", "no SLACK provider", 'no workflow "NOPE"'))
    assert '"A" must be' in unreadable and '"B=1,000" must be' in unreadable


def test_a_volume_that_the_rates_cannot_carry_is_priced_with_a_warning(cost):
    most = int(14 * MONTH)
    webhook = '[[providers]]\nname = "webhook"\ntype = "webhook"\nrate = 1\n'

    assert f"--email: the rates in tidings.toml allow only {most:,} a month" in cost("--email", most + 1)
    assert "allow only" not in cost("--email", most)
    assert "allow only" not in cost("--email", most + 1, config=SES + SMTP)
    assert "allow only" not in cost("--webhook", 10**10, config=webhook)


def test_runs_whose_sends_are_not_in_the_volumes_are_priced_with_a_warning(capsys):
    def text(*volumes):
        with pytest.raises(SystemExit):
            main(["cost", "--workflow", "ORDER_SHIPPED=1000", *volumes, "--project", str(ROOT)])
        return capsys.readouterr().err

    assert "2,000 send steps, and only 5 deliveries are priced" in text("--email", "5")
    assert text("--email", "1000", "--in-app", "1000") == ""


def test_the_endpoint_channels_are_priced_and_pay_once_for_the_lanes_that_they_share(cost):
    names = ("slack", "teams", "webhook")
    config = "".join(f'[[providers]]\nname = "{each}"\ntype = "{each}"\nrate = 1\n' for each in names)

    one = cost("--slack", 10**6, "--json", config=config)
    three = cost(*(part for each in names for part in (f"--{each}", 10**6)), "--json", config=config)

    assert parts(three).keys() == {"idle", "inUse", "SLACK", "TEAMS", "WEBHOOK"}
    assert one["fullBatches"]["charges"]["KMS requests"] == three["fullBatches"]["charges"]["KMS requests"]


def test_every_channel_has_measured_figures():
    assert Figures.measured().deliveries.keys() == set(Channel)


def test_the_benchmarks_meter_charges_as_dynamodb_does():
    tables = Tables(meter := Counter())
    item = {name: {"S": "x"} for name in ("pk", "sk", "v", "user_pk", "user_sk")}
    unless_there = {"ConditionExpression": "…", "ExpressionAttributeValues": {":new": {"S": "y"}}}

    tables.PutItem({"TableName": "t", "Item": item})
    tables.PutItem({"TableName": "t", "Item": item | {"data": {"S": "x" * 1024}}})
    with pytest.raises(Refused):
        tables.PutItem({"TableName": "t", "Item": item, **unless_there})
    tables.GetItem({"TableName": "t", "Key": {"pk": {"S": "absent"}}, "ConsistentRead": True})

    assert (meter["write_units"], meter["index_write_units"], meter["read_units"]) == (1 + 2 + 2, 1, 1)


def test_a_figure_just_past_its_target_is_a_miss():
    assert Check("", 3.3, "at most", 3.3).holds and Check("", 6, "at least", 6).holds
    assert not any(
        Check("", 2, bound, target).holds
        for bound, target in [("at most", 1.999), ("at least", 2.001), ("under", 2), ("above", 2)]
    )


def test_a_run_rewrites_only_what_lies_between_its_markers():
    page = "Before\n<!-- bench:a -->\nold\n<!-- /bench -->\nBetween\n<!-- bench:b -->\n<!-- /bench -->\n"

    assert report.filled(page, {"a": r"\1 $6"}) == page.replace("old", r"\1 $6")
