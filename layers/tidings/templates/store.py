"""The live templates. One that is published at run time overrides the one bundled with the deploy."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tidings.config.model import Config
from tidings.core.impersonal import impersonal
from tidings.core.parsing import Invalid, did_you_mean
from tidings.core.ports import Runtime
from tidings.core.repository import Repository, every_item
from tidings.core.store import Item, Key, Store, Table
from tidings.core.time import DAY
from tidings.core.values import checked_id
from tidings.templates import probe
from tidings.templates.model import (
    Template,
    TemplateVersion,
    Window,
    check_layout,
    self_contained,
    with_keys_recased,
)

HIT_SECONDS = 20
# Short, because someone is probably publishing the missing template to fix a failure.
MISS_SECONDS = 2
KEPT_VERSIONS = 100
BUNDLED = "bundled"

# Producers choose the names that are looked up, so the cache needs a bound.
_MOST_CACHED = 2000
_NAMES = "names"
# Longer than a request that uses the draft can wait.
_DRAFT_LIFE = 7 * DAY


@impersonal("templates are the project's own text")
@dataclass(frozen=True)
class _Saved:
    version: str
    template: dict[str, Any]
    at: float

    def opened(self) -> TemplateVersion:
        return TemplateVersion(self.version, Template.parse(self.template))


@impersonal("templates are the project's own text")
@dataclass(frozen=True)
class _Head:
    """A template's current state. It holds a copy of the live version, so that a worker needs one read."""

    live: _Saved | None = None
    earlier: tuple[str, ...] = ()  # What each rollback returns to, oldest first.
    change: str = ""  # A token that lets a change recognise its own write after a lost reply.


@impersonal("templates are the project's own text")
@dataclass(frozen=True)
class _Text:
    text: str


class Version(NamedTuple):
    version: str
    published_at: float | None  # None for the bundled one.
    live: bool


def _head_key(name: str) -> Key:
    return Key(Table.TEMPLATES, f"template#{name}")


def _version_key(name: str, version: str) -> Key:
    return Key(Table.TEMPLATES, f"template#{name}", f"version#{version}")


def _layout_key(name: str) -> Key:
    return Key(Table.TEMPLATES, f"layout#{name}")


def _no_files(_: str) -> str:
    raise Invalid.at("", "works only in a project folder; send the file's text as html")


class TemplateStore:
    def __init__(
        self,
        store: Store,
        runtime: Runtime,
        config: Config,
        bundled: Mapping[str, TemplateVersion],
        layouts: Mapping[str, str],
    ) -> None:
        self._store = store
        self._runtime = runtime
        self._config = config
        self._bundled = bundled
        self._layouts = layouts
        self._heads = Repository(store, runtime, _Head)
        self._saved = Repository(store, runtime, _Saved)
        self._texts = Repository(store, runtime, _Text)
        self._lock = runtime.lock()
        self._cache: dict[str, tuple[float, TemplateVersion | None]] = {}

    def get(self, name: str) -> TemplateVersion | None:
        until, found = self._cache.get(name, (-1, None))
        if self._runtime.now() < until:
            return found
        with self._lock:
            now = self._runtime.now()
            until, found = self._cache.get(name, (-1, None))
            if now >= until:
                if name == probe.NAME:
                    return probe.template()
                found = self._keep(name, self.published(name), now)
            return found

    def stale_keys(self, names: Iterable[str]) -> dict[str, Key]:
        """The keys of templates that are uncached or about to expire, for a caller to add to its read."""
        soon = self._runtime.now() + MISS_SECONDS / 2
        due = (name for name in names if name != probe.NAME and self._cache.get(name, (-1, None))[0] <= soon)
        return {name: _head_key(name) for name in due}

    def renew(self, name: str, item: Item | None) -> None:
        """Caches an item that was read for `stale_keys`.

        A corrupt template is ignored here, so that it fails only its own messages and not the batch.
        """
        with self._lock, suppress(ValueError):
            head = self._heads.open(item).value
            self._keep(name, head.live.opened() if head and head.live else None, self._runtime.now())

    def _keep(self, name: str, published: TemplateVersion | None, now: float) -> TemplateVersion | None:
        found = published or self._bundled.get(name)
        if len(self._cache) >= _MOST_CACHED:
            self._cache.clear()
        self._cache[name] = (now + (HIT_SECONDS if found else MISS_SECONDS), found)
        return found

    def forget(self, name: str) -> None:
        """Makes the next `get` read the store."""
        with self._lock:
            self._cache.pop(name, None)

    def published(self, name: str) -> TemplateVersion | None:
        """The live published version, bypassing the cache."""
        head = self._heads.get(_head_key(name))
        return head.live.opened() if head and head.live else None

    def names(self) -> list[str]:
        listed = {item.key.sk for item in every_item(self._store, Table.TEMPLATES, _NAMES)}
        return sorted({*self._bundled, *(name for name in listed if self.get(name))})

    def versions(self, name: str) -> list[Version]:
        """Newest first, ending with the bundled one."""
        live = self.published(name)
        items = every_item(self._store, Table.TEMPLATES, _head_key(name).pk, prefix="version#")
        saved = (self._saved.decode(item.data) for item in items)
        found = [Version(one.version, one.at, bool(live and live.version == one.version)) for one in saved]
        found.sort(key=lambda one: one.published_at or 0, reverse=True)
        if name in self._bundled:
            found.append(Version(self._bundled[name].version, None, live is None))
        return found

    def draft(self, data: object) -> TemplateVersion:
        """Parses a template whose keys are in snake_case or camelCase. Stores nothing."""
        if not isinstance(data, dict):
            raise Invalid.at("", "a template must be a JSON object")
        return self_contained(Template.parse(with_keys_recased(data)), layout=self._layout, file=_no_files)

    def _checked_draft(self, name: str, data: object) -> TemplateVersion:
        from tidings.templates.checks import check_template

        try:
            checked_id(name)
        except ValueError as error:
            raise Invalid.at("name", str(error)) from None
        new = self.draft(data)
        if errors := check_template(new.template, self._config).errors:
            raise Invalid(*errors)
        return new

    def stage(self, name: str, data: object) -> str:
        """Stores an unlisted draft, and returns the name by which a test request can use it."""
        draft = self._checked_draft(name, data)
        # A test skips dedupe and fallback. A digest gets a 1 s window instead, since its text needs `events`.
        digest = draft.template.digest and Window.parse({"window": "1s"})
        template = draft.template.model_copy(update={"dedupe": None, "fallback": None, "digest": digest})
        staged, now = f"{name[:200]}.draft-{draft.version}", self._runtime.now()
        heads = Repository(self._store, self._runtime, _Head, expires=lambda _: now + _DRAFT_LIFE)
        heads.set(_head_key(staged), _Head(_Saved(draft.version, template.dump(), now)))
        self.forget(staged)
        return staged

    def publish(self, name: str, data: object) -> TemplateVersion:
        """Publishing the version that is already live changes nothing."""
        new = self._checked_draft(name, data)
        live = self.published(name)
        if not live or live.version != new.version:
            saved = _Saved(new.version, new.template.dump(), self._runtime.now())
            # Write the head last, so that it never points to a version that is not stored.
            self._saved.set(_version_key(name, new.version), saved)
            self._texts.set(Key(Table.TEMPLATES, _NAMES, name), _Text(name))
            self._move(name, lambda head: _advanced(head, saved))
        return new

    def publish_layout(self, name: str, html: str) -> None:
        """Stores a layout for later templates to use. Those already published keep their old layout."""
        check_layout(html)
        self._texts.set(_layout_key(name), _Text(html))

    def rollback(self, name: str, to: str | None = None) -> TemplateVersion:
        """Rolls back to the previous version, or to `to` (a version or "bundled"). Returns the live one."""
        bundled = self._bundled.get(name)

        def back(head: _Head) -> _Head:
            if to is None and head.live is None:
                raise Invalid.at("", f"{name} has no published version to roll back")
            target = to or (head.earlier[-1] if head.earlier else BUNDLED)
            saved = self._saved.get(_version_key(name, target[:100]))
            if saved and target in head.earlier:
                steps = head.earlier[::-1].index(target) + 1
                return _Head(saved, head.earlier[:-steps])
            if saved:
                return _advanced(head, saved)
            if bundled and target in (BUNDLED, bundled.version):
                return _Head()
            if target == BUNDLED:
                raise Invalid.at("", f"{name} has no earlier or bundled version; publish a new one instead")
            known = ", ".join(one.version for one in self.versions(name)[:10]) or "none"
            raise Invalid.at("to", f"{name} has no such version; its latest are: {known}")

        live = self._move(name, back).live
        return live.opened() if live else self._bundled[name]

    def _move(self, name: str, step: Callable[[_Head], _Head]) -> _Head:
        token = self._runtime.token()

        def once(head: _Head | None) -> _Head | None:
            return None if head and head.change == token else replace(step(head or _Head()), change=token)

        head = self._heads.change(_head_key(name), once).value
        self.forget(name)
        return head or _Head()

    def _layout(self, name: str) -> str:
        name = name.removesuffix(".html")[:255]
        if stored := self._texts.get(_layout_key(name)):
            return stored.text
        if name not in self._layouts:
            raise Invalid.at("", f"no layout has that name{did_you_mean(name, self._layouts)}")
        return self._layouts[name]


def _advanced(head: _Head, to: _Saved) -> _Head:
    if head.live is None or head.live.version == to.version:
        return _Head(to, head.earlier)
    return _Head(to, (*head.earlier, head.live.version)[-KEPT_VERSIONS:])
