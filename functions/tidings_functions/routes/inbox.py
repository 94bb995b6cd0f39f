"""A user's inbox, by bearer token."""

from typing import Annotated

from pydantic import Field

from tidings.adapters.sockets import sockets_at
from tidings.core.parsing import Invalid
from tidings.core.tokens import BadToken
from tidings.core.views import View
from tidings.inbox.access import Visit
from tidings.inbox.connections import Connections
from tidings.inbox.items import InboxItem, InboxItemView, Shelf
from tidings_functions.http import PAGING, Guard, Refusal, Routes

routes = Routes(Guard.INBOX_TOKEN)

_VIEWS = {"all": (Shelf.UNREAD, Shelf.READ), "unread": (Shelf.UNREAD,), "archived": (Shelf.ARCHIVED,)}
_View = Annotated[str, Field(description="`all`, the default, is what is not archived.", examples=[*_VIEWS])]
_LIVE_SECONDS = 1.0


class InboxPage(View):
    items: list[InboxItemView]
    next: str | None
    unread: int


class Unread(View):
    unread: int


def _visit() -> Visit:
    scheme, _, token = routes.current_event.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal(401, "send an inbox token in the header `Authorization: Bearer TOKEN`")
    try:
        return routes.system.inbox_tokens.open(token.strip())
    except BadToken:
        raise Refusal(401, "the inbox token is wrong or has expired; ask for a new one") from None


def _item(visit: Visit, item_id: str) -> InboxItem:
    item = visit.inbox.get(item_id)
    if item is None:
        raise Refusal(404, "this inbox has no item with this id")
    return item


def _changed(visit: Visit) -> Unread:
    """Lets the user's other tabs and devices follow."""
    system = routes.system
    if url := system.deployment.websocket_callback_url:
        connections = Connections(system.store, system.runtime)
        connections.tell(sockets_at(url, _LIVE_SECONDS), visit.inbox.user, within=_LIVE_SECONDS)
    return Unread(unread=visit.inbox.unread())


@routes.on("GET /inbox", query={**PAGING, "view": _View}, refusals=(401,))
def list_inbox() -> InboxPage:
    """List the inbox, newest first, with its unread count."""
    inbox = _visit().inbox
    shelves = _VIEWS.get((routes.query("view") or "all").lower())
    if shelves is None:
        raise Invalid.at("view", f"must be one of {', '.join(_VIEWS)}")
    items, after = inbox.page(*shelves, limit=routes.limit(), after=routes.query("next") or None)
    return InboxPage(items=[item.view() for item in items], next=after, unread=inbox.unread())


@routes.on("POST /inbox/read-all", refusals=(401,))
def read_all_items() -> Unread:
    """Mark every item read. For a very full inbox, repeat while `unread` is above zero."""
    visit = _visit()
    visit.read_all()
    return _changed(visit)


@routes.on("POST /inbox/{id}/read", refusals=(401, 404))
def read_item(id: str) -> Unread:
    """Mark an item read."""
    visit = _visit()
    visit.read(_item(visit, id))
    return _changed(visit)


@routes.on("POST /inbox/{id}/archive", refusals=(401, 404))
def archive_item(id: str) -> Unread:
    """Mark an item read and take it off the list."""
    visit = _visit()
    visit.archive(_item(visit, id))
    return _changed(visit)
