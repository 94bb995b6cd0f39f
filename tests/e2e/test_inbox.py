"""The inbox on the local stack, over HTTP and in the example page."""

import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from playwright.sync_api import expect

from tests.e2e.shop import eventually
from tests.support.browser import open_page
from tidings.channels.in_app import InAppContent
from tidings.channels.message import Message
from tidings.core.values import Priority

MARKUP = '<img src=x onerror="document.title=1"> & <b>O\'Dell</b>'
OPENS = """url => new Promise((resolve) => {
    Object.assign(new WebSocket(url), { onopen: () => resolve(true), onclose: () => resolve(false) });
})"""


@pytest.fixture
def user(shop):
    return shop.user()["userId"]


def grant(shop, user):
    return shop.ok("POST", f"/users/{user}/inbox-token")


def notify(shop, user, text):
    name = shop.send(userId=user, template="BELL", channel="IN_APP", parameters={"text": text})
    shop.wait(name, "DELIVERED")
    return name


@pytest.fixture
def page(tmp_path):
    """The example page, served as shop.localhost, which the project allows, and as other.localhost."""
    subprocess.run([sys.executable, "-m", "tidings.inbox", tmp_path, "--example"], check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            with open_page(dict.fromkeys(["shop.localhost", "other.localhost"], site.server_port)) as page:
                page.goto("http://shop.localhost/tidings-inbox-example.html")
                yield page
        finally:
            site.shutdown()


def sign_in(page, shop, user):
    page.get_by_label("API URL").fill(shop.stack.api_url)
    page.get_by_label("The answer of").fill(shop.http("POST", f"/users/{user}/inbox-token").text)
    page.get_by_role("button", name="Open the inbox").click()
    in_state(page, "live")


def in_state(page, state):
    expect(page.locator("tidings-inbox")).to_have_attribute("state", state)


def bell(page, unread):
    name = f"Notifications, {unread} unread" if unread else "Notifications"
    button = page.get_by_role("button", name=name, exact=True)
    expect(button).to_be_visible()
    return button


def test_an_app_pages_reads_and_archives_until_its_user_is_erased(shop, user):
    names = [notify(shop, user, text) for text in ("one", "two", "three")]
    token = grant(shop, user)["token"]

    def call(method, path="", token=token):
        headers = {"Authorization": f"Bearer {token}"}
        return requests.request(method, f"{shop.stack.api_url}/inbox{path}", headers=headers, timeout=60)

    first = call("GET", "?limit=2").json()
    items = first["items"] + call("GET", f"?next={first['next']}").json()["items"]
    assert ([item["title"] for item in items], first["unread"]) == (["three", "two", "one"], 3)
    stranger = grant(shop, shop.user()["userId"])["token"]
    assert call("POST", f"/{items[0]['id']}/read", stranger).status_code == 404
    assert call("GET", token=token[:-4]).status_code == 401
    assert call("POST", f"/{items[0]['id']}/read").json() == {"unread": 2}
    assert call("POST", f"/{items[1]['id']}/archive").json() == {"unread": 1}
    assert call("POST", "/read-all").json() == {"unread": 0}
    assert all(shop.deliveries(name)["IN_APP"]["readAt"] for name in names)
    shop.ok("DELETE", f"/users/{user}")
    assert call("GET").status_code == 401


def test_a_notification_arrives_live_as_text_and_is_read_by_keyboard(shop, user, page, tmp_path):
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    sign_in(page, shop, user)
    name = notify(shop, user, MARKUP)

    bell(page, 1).press("Enter")
    expect(page.get_by_role("status")).to_have_text(f"New notification: {MARKUP}")
    expect(page.get_by_role("link")).to_have_text(MARKUP)
    expect(page.get_by_role("listitem")).to_contain_text(f"About {MARKUP}")
    assert page.locator("img, b").count() == 0
    assert name in frames[0]
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=tmp_path / f"{scheme}.png")

    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    bell(page, 0)
    assert shop.deliveries(name)["IN_APP"]["readAt"]
    expect(page.get_by_role("button", name="Archive")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing here yet.")).to_be_visible()
    page.keyboard.press("Escape")
    expect(bell(page, 0)).to_be_focused()
    expect(bell(page, 0)).to_have_attribute("aria-expanded", "false")


def test_the_component_catches_up_after_being_offline(shop, user, page):
    sign_in(page, shop, user)
    page.context.set_offline(True)
    in_state(page, "offline")
    notify(shop, user, "missed")
    bell(page, 0)

    page.context.set_offline(False)
    bell(page, 1)
    in_state(page, "live")
    notify(shop, user, "live again")
    bell(page, 2).click()
    expect(page.get_by_role("link")).to_have_text(["live again", "missed"])


def test_the_component_renews_its_token_and_forgets_a_user_who_signs_out(shop, user, page):
    notify(shop, user, "private")
    sockets = []
    page.on("websocket", lambda socket: sockets.append(socket.url))
    page.clock.install()
    good = [grant(shop, user) for _ in range(2)]
    page.evaluate(
        """([url, grants]) => {
            const inbox = document.querySelector("tidings-inbox");
            inbox.setAttribute("api-url", url);
            inbox.getToken = async () => grants.length > 1 ? grants.shift() : grants[0];
        }""",
        [shop.stack.api_url, [good[0] | {"token": "refused"}, *good]],
    )
    in_state(page, "live")
    bell(page, 1)

    page.clock.fast_forward("09:30")
    eventually(lambda: page.title() and sockets[-1] == good[1]["websocketUrl"])

    page.evaluate("document.querySelector('tidings-inbox').getToken = null")
    bell(page, 0).click()
    expect(page.get_by_role("listitem")).to_have_count(0)


def test_the_component_pages_and_makes_no_link_of_a_script(shop, user, page):
    # Straight to the provider, since rendering refuses such a URL.
    provider, now = (
        shop.system.ports.provider(shop.system.config.provider("inbox")),
        shop.system.runtime.now(),
    )
    for number in range(22):
        content = InAppContent(f"Item {number}", "", " JavaScript:document.title=1")
        assert provider.send(
            Message(f"r{number}", "n", user, content, Priority.BULK, now, now + 60)
        ).delivered
    sign_in(page, shop, user)

    bell(page, 22).click()
    expect(page.get_by_role("listitem")).to_have_count(20)
    page.get_by_role("button", name="Show older").click()
    expect(page.get_by_role("listitem")).to_have_count(22)
    expect(page.get_by_role("link")).to_have_count(0)
    page.get_by_role("button", name="Mark all read").click()
    bell(page, 0)


def test_only_an_allowed_origin_with_a_good_token_gets_in(shop, user, page):
    given = grant(shop, user)
    fetches = """([url, token]) => fetch(url, { headers: { authorization: `Bearer ${token}` } })
        .then((response) => response.ok, () => false)"""

    def gets_in():
        over_http = page.evaluate(fetches, [f"{shop.stack.api_url}/inbox", given["token"]])
        return over_http, page.evaluate(OPENS, given["websocketUrl"])

    assert gets_in() == (True, True)
    assert not page.evaluate(OPENS, given["websocketUrl"][:-4])
    page.goto("http://other.localhost/tidings-inbox-example.html")
    assert gets_in() == (False, False)
