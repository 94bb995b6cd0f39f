"""A user's inbox, by bearer token."""

from typing import Annotated

from pydantic import Field

from tidings.adapters.sockets import sockets_at
from tidings.core.parsing import Invalid
from tidings.core.tokens import BadToken
from tidings.core.views import View
from tidings.inbox.access import InboxSession
from tidings.inbox.connections import Connections
from tidings.inbox.items import InboxItem, InboxItemView, ItemState
from tidings_functions.http import PAGING, Auth, HttpError, Routes

routes = Routes(Auth.INBOX_TOKEN)

_VIEWS = {
    "all": (ItemState.UNREAD, ItemState.READ),
    "unread": (ItemState.UNREAD,),
    "archived": (ItemState.ARCHIVED,),
}
_View = Annotated[str, Field(description="`all`, the default, is what is not archived.", examples=[*_VIEWS])]
_LIVE_SECONDS = 1.0


class InboxPage(View):
    items: list[InboxItemView]
    next: str | None
    unread: int


class Unread(View):
    unread: int


def _session() -> InboxSession:
    scheme, _, token = routes.current_event.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise HttpError(401, "send an inbox token in the header `Authorization: Bearer TOKEN`")
    try:
        return routes.system.inbox_tokens.open(token.strip())
    except BadToken:
        raise HttpError(401, "the inbox token is wrong or has expired; ask for a new one") from None


def _item(session: InboxSession, item_id: str) -> InboxItem:
    item = session.inbox.get(item_id)
    if item is None:
        raise HttpError(404, "this inbox has no item with this id")
    return item


def _changed(session: InboxSession) -> Unread:
    """Notifies the user's other tabs and devices, and returns the unread count."""
    system = routes.system
    if url := system.deployment.websocket_callback_url:
        connections = Connections(system.store, system.runtime)
        connections.notify(sockets_at(url, _LIVE_SECONDS), session.inbox.user, within=_LIVE_SECONDS)
    return Unread(unread=session.inbox.unread())


@routes.on("GET /inbox", query={**PAGING, "view": _View}, refusals=(401,))
def list_inbox() -> InboxPage:
    """List the inbox, newest first, with its unread count."""
    inbox = _session().inbox
    states = _VIEWS.get((routes.query("view") or "all").lower())
    if states is None:
        raise Invalid.at("view", f"must be one of {', '.join(_VIEWS)}")
    items, after = inbox.page(*states, limit=routes.limit(), after=routes.query("next") or None)
    return InboxPage(items=[item.view() for item in items], next=after, unread=inbox.unread())


@routes.on("POST /inbox/read-all", refusals=(401,))
def read_all_items() -> Unread:
    """Mark every item read. For a very full inbox, repeat while `unread` is above zero."""
    session = _session()
    session.read_all()
    return _changed(session)


@routes.on("POST /inbox/{id}/read", refusals=(401, 404))
def read_item(id: str) -> Unread:
    """Mark an item read."""
    session = _session()
    session.read(_item(session, id))
    return _changed(session)


@routes.on("POST /inbox/{id}/archive", refusals=(401, 404))
def archive_item(id: str) -> Unread:
    """Mark an item read and take it off the list."""
    session = _session()
    session.archive(_item(session, id))
    return _changed(session)
