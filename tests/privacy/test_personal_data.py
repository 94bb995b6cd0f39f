"""Every kind of stored item is erased and exported by its feature, or says why it need not be."""

import ast
import json
from importlib import import_module
from pathlib import Path

import pytest

import tidings
from tests.formats import record
from tests.formats.site import Site
from tests.support.world import World
from tidings.core.impersonal import IMPERSONAL

ROOT = Path(tidings.__file__).parents[2]
SOURCE = [path for top in ("layers", "functions", "infra") for path in (ROOT / top).rglob("*.py")]


def calls_of(name):
    """Each module that calls `name`, with the call."""
    for path in SOURCE:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name:
                yield ".".join(path.relative_to(ROOT).with_suffix("").parts[1:]), node


def test_every_kind_of_item_is_erased_by_a_feature_or_is_marked_impersonal():
    stored = {getattr(import_module(module), call.args[2].id) for module, call in calls_of("Repository")}
    personal = {kind for part in World().services.privacy.parts for kind in part.kinds}

    assert stored - personal - IMPERSONAL.keys() == set(), "add it to a PersonalData, or mark it @impersonal"
    assert personal <= stored
    assert personal.isdisjoint(IMPERSONAL)


def test_no_item_is_written_except_through_a_repository():
    assert {module for module, _ in calls_of("Item")} == {
        "tidings.core.repository",
        "tidings.adapters.dynamodb",
    }


@pytest.fixture
def site():
    """One of everything that is stored."""
    site = Site(1_800_000_000.0)
    for step in (record.people, record.templates, record.finished, record.unfinished):
        step(site)
    return site


def test_an_export_has_a_part_from_every_feature_and_nobody_elses(site):
    exported = site.services.privacy.export_user("ana")

    filled = {key for key, value in exported.items() if value}
    assert filled >= {"profile", "topics", "inbox", "connections", "digestEvents", "deliveries"}
    assert "ben@example.com" not in json.dumps(exported)


def test_an_erasure_leaves_nothing_to_export_and_no_item_that_names_the_person(site):
    def naming_ana():
        marks = ('"ana"', '\\"ana\\"', "ana@example.com", "+12025550143", "aa11", "bb22", "Zo")
        return [item.data for item in site.store.items.values() if any(mark in item.data for mark in marks)]

    assert naming_ana()

    site.services.privacy.erase_user("ana")

    assert naming_ana() == []
    assert not any(site.services.privacy.export_user("ana").values())
    assert site.services.users.get("ben").email == "ben@example.com"
