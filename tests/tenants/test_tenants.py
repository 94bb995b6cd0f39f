"""Tenants, from the routes and the bus to what is sent."""

import tomllib
from dataclasses import replace

import pytest

from tests.support.interrupting import before_the_call, stored
from tests.support.preferences import ONE_CLICK, OPTED_OUT, SENT, Mailbox
from tests.support.workflows import MAIL, MANY, NOTE, FlowWorld
from tests.support.world import ORDER, project_of
from tidings.core.time import DAY, HOUR, iso
from tidings.notifications.request import TENANT_UPDATED
from tidings.templates.checks import check_template
from tidings.templates.model import Template
from tidings.templates.preview import preview_template
from tidings.tenants.repository import tenant_key

BRAND = """
category = "orders"
email = { subject = "{{ tenant.id }} {{ tenant.name }} {{ tenant.plan }} {{ user.timeZone }}", text = "-" }
locales.de.email = { subject = "de {{ tenant.attributes.plan }} {{ user.timeZone }}", text = "-" }
"""
TRIGGER = """
[[triggers]]
name = "paid"
pattern = { source = ["shop"] }
template = "ORDER"
channel = "EMAIL"
id = "detail.n"
user_id = "detail.user"
tenant = "detail.account"
"""
CANCELLED, UNKNOWN = "CANCELLED", ("FAILED", "tenant_unknown")


@pytest.fixture
def box():
    box = Mailbox(
        TRIGGER,
        BRAND=BRAND,
        DIGEST='digest = { window = "1h" }\n' + MANY,
        ONCE='dedupe = { window = "1h" }\n' + ORDER,
        OWN='category = "orders"\nemail = { subject = "{{ tenant }}", text = "-" }',
    )
    box.tenant("acme", attributes={"plan": "pro"})
    box.tenant("globex")
    return box


def subjects(box):
    return [message.content.subject for message in box.providers["ses"].calls]


def test_a_tenant_is_put_read_listed_and_deleted(box):
    put = box.signed(
        "PUT", "/tenants/new", {"name": "New", "locale": "pt_br", "preferences": {"channels": {"sms": False}}}
    )

    assert (put.json()["locale"], put.json()["preferences"]["channels"]) == ("pt-BR", {"SMS": False})
    assert box.signed("PUT", "/tenants/new", box.signed("GET", "/tenants/new").json()).json() == put.json()
    first = box.signed("GET", "/tenants?limit=2").json()
    rest = box.signed("GET", f"/tenants?next={first['next']}").json()
    assert sorted(each["tenantId"] for each in first["items"] + rest["items"]) == ["acme", "globex", "new"]
    assert [box.signed(method, "/tenants/new").status for method in ("DELETE", "DELETE", "GET")] == [
        204,
        204,
        404,
    ]
    assert len(box.signed("GET", "/tenants").json()["items"]) == 2
    assert "New" not in stored(box)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"emailSender": "a@x.com\r\nBcc: b@x.com"}, "emailSender"),
        ({"name": "a\nb"}, "name"),
        ({"tenantId": "other"}, "tenantId"),
        ({"timeZone": "Mars"}, "timeZone"),
        ({"preferences": {"categories": {"nope": {"SMS": True}}}}, "preferences.categories.nope"),
        ({"updatedAt": "2099-01-01T00:00:00Z"}, "updatedAt"),
    ],
)
def test_a_bad_tenant_is_refused_by_its_field(box, body, field):
    answer = box.signed("PUT", "/tenants/acme", body)

    assert (answer.status, answer.json()["errors"][0]["field"]) == (422, field)


def test_a_message_has_its_tenants_name_attributes_sender_locale_and_zone(box):
    box.mail("BRAND", tenant="acme")
    details = {
        "emailSender": "Acme <a@acme.example>",
        "replyTo": "r@acme.example",
        "attributes": {"plan": "max"},
    }
    box.tenant("acme", locale="de", timeZone="Europe/Berlin", **details)
    box.mail("BRAND", tenant="acme")
    box.user("ana", locale="en", timeZone="Asia/Tokyo")
    box.mail("BRAND", tenant="acme")

    assert subjects(box) == ["acme Acme pro UTC", "de max Europe/Berlin", "acme Acme max Asia/Tokyo"]
    assert [(each.sender, each.reply_to) for each in box.providers["ses"].calls[:2]] == [
        (None, None),
        ("Acme <a@acme.example>", "r@acme.example"),
    ]


def test_a_parameter_named_tenant_still_works_in_a_request_with_no_tenant(box):
    box.mail("OWN", parameters={"tenant": "Flat 3"})

    assert subjects(box) == ["Flat 3"]


def test_a_check_and_a_preview_have_a_sample_tenant():
    config, template = project_of().config, Template.parse(tomllib.loads(BRAND))
    found = check_template(template, config)

    assert (found.errors, len(found.warnings)) == ([], 2)
    assert preview_template(template, config).channels["email"]["subject"] == "acme Acme [plan] UTC"
    sampled = template.model_copy(update={"sample": {"tenant": {"name": "Z", "plan": "pro"}}})
    assert preview_template(sampled, config).channels["email"]["subject"] == "acme Z pro UTC"
    assert check_template(sampled, config).warnings == []


@pytest.mark.parametrize("key", ["tenantId", "tenant"])
def test_an_unknown_tenant_fills_the_dlq_and_a_redrive_sends_once_it_has_come(box, key):
    request = {"notificationId": "n", "template": "BRAND", "userId": "ana", "tenant": "late"}
    assert box.signed("POST", "/notifications", request).status == 202
    box.run(600)
    assert box.outcome("n") == UNKNOWN

    box.publish(TENANT_UPDATED, [{key: "late", "name": "Late", "attributes": {"plan": "x"}}])
    box.run(1)
    box.redrive("email-transactional")
    box.run(1)

    assert subjects(box) == ["late Late x UTC"]


def test_an_older_update_changes_nothing_and_does_not_undo_a_deletion(box):
    old = iso(box.now - 60)
    box.services.tenants.delete("globex")
    box.publish(
        TENANT_UPDATED, [{"tenantId": each, "name": "Old", "updatedAt": old} for each in ("acme", "globex")]
    )
    box.run(1)

    assert (box.services.tenants.get("acme").name, box.services.tenants.get("globex")) == ("Acme", None)
    assert box.signed("PUT", "/tenants/globex", {"updatedAt": old}).status == 409


def test_a_trigger_takes_its_tenant_from_the_event_and_never_sends_without_it(box):
    box.trigger("paid", {"n": 1, "user": "ana", "account": "acme"})
    box.trigger("paid", {"n": 2, "user": "ana"})
    box.run()

    assert [each.tenant for each in box.providers["ses"].calls] == ["acme"]
    assert len(box.dlq["router"]) == 1


def test_a_topic_carries_its_tenant_and_an_unknown_one_is_one_dead_letter(box):
    box.user("ben")
    for user in ("ana", "ben"):
        box.services.topics.subscribe("team", user)
    for tenant in ("acme", "nope"):
        box.request(tenant, userId=None, topic="team", tenant=tenant)
    box.run()

    assert [each.tenant for each in box.providers["ses"].calls] == ["acme"] * 2
    assert {name: len(each) for name, each in box.dlq.items()} == {"router": 1}


def test_a_repeat_of_a_request_to_a_topic_is_no_dead_letter_once_its_tenant_is_deleted(box):
    box.services.topics.subscribe("team", "ana")
    box.request("t", userId=None, topic="team", tenant="acme")
    box.run()
    box.services.tenants.delete("acme")
    box.skip(5)

    box.request("t", userId=None, topic="team", tenant="acme")
    box.run()

    assert (len(box.providers["ses"].calls), dict(box.dlq)) == (1, {})


def test_digests_and_dedupe_windows_are_by_tenant_and_caps_are_not(box):
    for n, tenant in enumerate(["acme", "globex", None] * 2):
        box.request(f"d{n}", template="DIGEST", tenant=tenant, parameters={"n": n})
        box.run(1)
    box.run(2 * HOUR)

    assert {each.tenant: each.content.subject for each in box.providers["ses"].calls} == {
        "acme": "2:0,3:3",
        "globex": "2:1,4:4",
        None: "2:2,5:5",
    }
    assert [box.mail("ONCE", tenant=each) for each in ("acme", "globex", None, "acme")] == [SENT] * 3 + [
        ("SKIPPED", "duplicate")
    ]
    assert [box.mail(channel="SMS", tenant=each) for each in ["acme", "globex"] * 6].count(SENT) == 10


def test_an_id_cannot_be_used_again_in_another_tenant(box):
    request = {"notificationId": "n", "template": "ORDER", "userId": "ana", "parameters": {"n": 1}}

    assert [
        box.signed("POST", "/notifications", request | {"tenant": each}).status
        for each in ("acme", "acme", "globex", None)
    ] == [202, 202, 409, 409]


def test_history_can_be_of_one_tenant(box):
    for tenant in ("acme", "globex", None, "acme"):
        box.mail(tenant=tenant)

    def listed(query):
        return [
            each.get("tenant")
            for each in box.signed("GET", f"/users/ana/notifications{query}").json()["items"]
        ]

    assert (listed(""), listed("?tenant=acme")) == (["acme", None, "globex", "acme"], ["acme"] * 2)


@pytest.mark.parametrize("made_again", [False, True])
def test_deleting_a_tenant_cancels_what_waits_in_it_and_nothing_else(box, made_again):
    for tenant in ("acme", "globex"):
        box.request(f"later-{tenant}", tenant=tenant, sendAt=iso(box.now + HOUR))
        box.request(f"digest-{tenant}", tenant=tenant, template="DIGEST")
    box.run(1)
    box.request("queued", tenant="acme")

    box.services.tenants.delete("acme")
    if made_again:
        box.tenant("acme")
    box.request("new", tenant="acme", template="DIGEST", parameters={"n": 9})
    box.run(3 * HOUR)

    assert {box.outcome(each) for each in ("later-acme", "digest-acme", "queued")} == {CANCELLED}
    assert box.outcome("new") == ("DIGESTED" if made_again else UNKNOWN)
    sent = [(each.tenant, each.content.subject) for each in box.providers["ses"].calls]
    assert sorted(sent) == [*[("acme", "1:9:9")] * made_again, ("globex", "1:1:1"), ("globex", "Order 1")]


def test_no_call_begins_after_a_deletion_has_returned(box):
    before_the_call(box, lambda: box.services.tenants.delete("acme"))

    box.request("n", tenant="acme")
    box.run()

    assert (box.outcome("n"), subjects(box)) == (CANCELLED, [])


@pytest.mark.parametrize("deleted_first", [False, True])
def test_an_opt_out_outlives_its_tenant(box, deleted_first):
    link = box.link(tenant="acme")
    steps = [lambda: box.open(link, ONE_CLICK), lambda: box.services.tenants.delete("acme")]
    for step in reversed(steps) if deleted_first else steps:
        step()
    box.tenant("acme")

    assert [box.mail(tenant="acme"), box.mail()] == [OPTED_OUT, SENT]


def test_an_erasure_holds_across_tenants_and_an_export_has_each_ones_choices(box):
    box.patch(False, tenant="acme")
    box.request("later", tenant="globex", sendAt=iso(box.now + HOUR))
    box.run(1)
    assert "acme" in box.services.privacy.export_user("ana")["profile"]["tenants"]

    box.services.privacy.erase_user("ana")
    box.user("ana")
    box.run(2 * HOUR)

    assert subjects(box) == []
    assert [key for key, item in box.store.items.items() if "globex" in item.data] == [tenant_key("globex")]
    assert box.mail(tenant="acme") == SENT


def test_a_damaged_tenant_fails_its_own_messages_until_it_is_put_again(box):
    box.store.overwrite(replace(box.store.items[tenant_key("acme")], data="{}"))
    box.request("n", tenant="acme")
    box.run()
    assert [box.outcome("n"), box.mail(tenant="globex")] == [("FAILED", "damaged_data"), SENT]

    box.tenant("acme")
    box.redrive("email-transactional")
    box.run()

    assert box.outcome("n") == SENT


def flow_world(*steps):
    world = FlowWorld(*steps, NOTE=NOTE.replace("n={{ n }}", "{{ tenant.name | default: '-' }} {{ n }}"))
    world.tenant("acme", attributes={"plan": "pro"}, timeZone="Asia/Tokyo")
    world.tenant("globex")
    return world


def test_a_condition_reads_the_tenant_and_a_send_carries_it():
    world = flow_world("{ stop = true, if = \"tenant.plan != 'pro'\" }", MAIL)
    for tenant in ("acme", "globex", None):
        world.start(tenant or "none", tenant=tenant)
    world.run()

    assert world.mails == ["Acme 1"]
    assert world.services.history.status("acme").tenant == "acme"


def test_batches_and_throttles_are_by_tenant():
    world = flow_world(
        '{ throttle = { limit = "2/1h" } }', '{ batch = { window = "5m" } }', '{ send = "MANY" }'
    )
    for n, tenant in enumerate(["acme", "globex", None] * 3):
        world.start(f"r{n}", n, tenant=tenant)
        world.run(1)
    world.wait("10m")

    assert {each.tenant: each.content.subject for each in world.providers["ses"].calls} == {
        "acme": "2:0,3:3",
        "globex": "2:1,4:4",
        None: "2:2,5:5",
    }


@pytest.mark.parametrize("wait", ['{ delay = "1h" }', '{ batch = { window = "1h" } }'])
def test_deleting_a_tenant_cancels_its_runs(wait):
    world = flow_world(wait, MAIL)
    for name in ("a", "b"):
        world.start(name, tenant="acme")
    world.run(1)

    world.services.tenants.delete("acme")
    world.tenant("acme")
    world.start("new", 2, tenant="acme")
    world.wait("2h")

    assert ([world.status("a"), world.status("b")], world.mails) == ([CANCELLED] * 2, ["Acme 2"])


def test_a_run_in_an_unknown_tenant_fails_and_a_redrive_starts_it():
    world = flow_world(MAIL)
    world.start(tenant="late")
    world.wait("10m")
    assert (world.status(), world.state().reason) == UNKNOWN

    world.tenant("late")
    world.redrive("workflows")
    world.run()

    assert world.mails == ["Late 1"]


def test_a_schedule_turns_in_its_tenants_zone_and_ends_with_it(box):
    box.tenant("acme", timeZone="Asia/Tokyo")
    request = {"userId": "ana", "template": "ORDER", "channel": "EMAIL", "parameters": {"n": 1}}

    def put(tenant):
        return box.signed(
            "PUT", "/schedules/s", {"cron": "0 18 * * *", "request": request | {"tenant": tenant}}
        )

    assert put("nope").json()["errors"][0]["field"] == "request.tenant"
    assert put("acme").json()["nextAt"] == iso(box.now + HOUR)
    box.run(2 * HOUR)
    box.services.tenants.delete("acme")
    box.tenant("acme")
    assert box.signed("GET", "/schedules/s").status == 404
    box.run(DAY)

    assert [each.tenant for each in box.providers["ses"].calls] == ["acme"]
    assert not [key for key in box.store.items if key.pk.startswith("schedule#")]


def test_a_key_in_the_wrong_place_is_told_where_it_goes(box):
    assert "in attributes" in box.signed("PUT", "/tenants/acme", {"logo": "x"}).text
    assert "replyTo" in box.signed("PUT", "/tenants/acme", {"reply_to": "x"}).text
    assert "?tenant=" in box.signed("PATCH", "/users/ana/preferences", {"tenant": "acme"}).text
