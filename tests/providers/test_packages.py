"""Providers from other packages: what `provider_packages` takes, and each error, which names the package."""

import json
import sys
from importlib import invalidate_caches
from textwrap import dedent

import pytest

from tests.support.world import World
from tidings.adapters.project import load_config, load_for_deploy
from tidings.config import provider_discovery
from tidings.config.providers import provider_type
from tidings.core.parsing import Invalid
from tidings.providers.api import SecretModel, Token
from tidings.providers.registry import grants_of

MODULE = """
from tidings.providers.api import Channel, Feature, ProviderSettings, ProviderSpec, Tracking
SPEC = ProviderSpec(
    type="pigeon", channel=Channel.EMAIL, tracking=Tracking.NONE, settings=ProviderSettings, build=print,
    unsupported=(Feature.ATTACHMENTS,),
)
"""
PIGEON = '[[providers]]\nname = "pigeon"\ntype = "pigeon"\nrate = 10\n'


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a package look installed, until the test ends."""

    def forget():
        provider_discovery._installed.cache_clear()
        provider_type.cache_clear()
        sys.modules.pop("pigeon_post", None)
        invalidate_caches()

    def install(module=MODULE, *, name="pigeon-post", type="pigeon", origin=None):
        info = tmp_path / "site" / f"{name.replace('-', '_')}-1.2.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[tidings.providers]\n{type} = pigeon_post:SPEC\n")
        if origin:
            (info / "direct_url.json").write_text(json.dumps(origin))
        (info.parent / "pigeon_post.py").write_text(dedent(module))
        monkeypatch.syspath_prepend(info.parent)
        forget()

    yield install
    forget()


@pytest.fixture
def project(tmp_path):
    def project(*packages, rest=PIGEON):
        (tmp_path / "my provider").mkdir(exist_ok=True)
        (tmp_path / "my provider" / "pyproject.toml").write_text('[project]\nname = "pigeon-post"')
        (tmp_path / "pigeon_post-1.2-py3-none-any.whl").touch()
        (tmp_path / "tidings.toml").write_text(f"provider_packages = {json.dumps(packages)}\n{rest}")
        return tmp_path

    return project


@pytest.mark.parametrize(
    ("entry", "requirement"),
    [
        ("Pigeon_Post>=1", "Pigeon_Post==1.2"),
        (" pigeon-post[fast] ", "pigeon-post[fast]==1.2"),
        ("./my provider", "pigeon-post @ {root}/my%20provider"),
        (".\\my provider\\", "pigeon-post @ {root}/my%20provider"),
        ("pigeon_post-1.2-py3-none-any.whl", "pigeon-post @ {root}/pigeon_post-1.2-py3-none-any.whl"),
        ("pigeon-post @ git+https://example.com/p@v1", "pigeon-post @ git+https://example.com/p@v1"),
    ],
)
def test_the_layer_is_given_the_package_that_was_checked(install, project, tmp_path, entry, requirement):
    install()

    loaded = load_for_deploy(project(entry))

    assert loaded.requirements == (requirement.format(root=tmp_path.as_uri()),)
    assert json.loads(loaded.bundle())["providerTypes"]["pigeon"] == ["pigeon-post", "pigeon_post:SPEC"]


def test_a_package_from_git_that_is_listed_by_name_is_not_fetched_from_a_registry(install, project):
    vcs = {"vcs": "git", "commit_id": "abc"}
    install(origin={"url": "https://example.com/p", "vcs_info": vcs, "subdirectory": "mail"})

    [requirement] = load_for_deploy(project("pigeon-post")).requirements

    assert requirement == "pigeon-post @ git+https://example.com/p@abc#subdirectory=mail"


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("pigeon-post", "pigeon-post is not installed; run `pip install pigeon-post`"),
        ("./my provider", "pigeon-post is not installed; run `pip install -e './my provider'`"),
        ("./gone", "the package ./gone is missing"),
        (".", "the package . must be a wheel, or a folder whose pyproject.toml"),
        ("./tidings.toml", "the package ./tidings.toml must be a wheel"),
        ("git+https://example.com/p", '"git+https://example.com/p" must be a folder'),
        ("--index-url x", '"--index-url x" must be a folder'),
        ("", '"" must be a folder'),
        ("tidings", "always in the layer"),
    ],
)
def test_a_package_that_is_missing_is_named_with_its_line(project, entry, said):
    with pytest.raises(Invalid) as refusal:
        load_config(project(entry))

    assert str(refusal.value).startswith("tidings.toml, line 1: provider_packages")
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("package", "said"),
    [
        ({"module": "import no_such_library"}, "pigeon-post failed to import .*no_such_library"),
        ({"module": "raise SystemExit(3)"}, "pigeon-post failed to import"),
        ({"module": "SPEC = ("}, "pigeon-post failed to import .*SyntaxError"),
        ({"module": MODULE.replace("print", '"gone:build"')}, "pigeon-post failed to import gone:build"),
        ({"module": "SPEC = 3"}, "pigeon-post is not a ProviderSpec"),
        ({"type": "dove"}, 'pigeon-post has the type "pigeon"'),
        ({"type": "ses"}, 'pigeon-post and tidings both have the type "ses"'),
    ],
)
def test_a_listed_package_that_is_at_fault_is_named_even_if_no_provider_uses_it(
    install, project, package, said
):
    install(**package)

    with pytest.raises(Invalid, match=said):
        load_config(project("pigeon-post", rest=""))


def test_two_packages_with_one_type_are_both_named(install, project):
    install()
    install(name="other-post")

    with pytest.raises(Invalid, match="other-post and pigeon-post both have"):
        load_config(project())


def test_another_version_than_the_listed_one_is_named(install, project):
    install()

    with pytest.raises(Invalid, match=r"pigeon-post is installed at 1\.2"):
        load_config(project("pigeon-post==2"))


def test_a_mistake_in_another_environments_list_shows_in_every_environment(project):
    with pytest.raises(Invalid, match=r"line 3: env\.prod\.provider_packages.*gone"):
        load_config(project(rest='[env.prod]\nprovider_packages = ["gone"]'))


def test_a_package_that_is_not_listed_works_locally_but_is_not_deployed(install, project):
    install()

    assert load_config(project()).providers[0].type == "pigeon"
    with pytest.raises(Invalid, match=r"line 4.*pigeon-post; list that in provider_packages"):
        load_for_deploy(project())


@pytest.mark.parametrize(
    "table", ["[categories.orders]", '[[providers]]\nname = "a"\ntype = "sns"\nrate = 1']
)
def test_the_list_written_below_a_table_is_told_where_it_belongs(tmp_path, table):
    (tmp_path / "tidings.toml").write_text(f'{table}\nprovider_packages = ["pigeon-post"]')

    with pytest.raises(Invalid, match=r"provider_packages: .*move it above the first"):
        load_config(tmp_path)


@pytest.mark.parametrize("grants", ['[Grant("s3:PutObject")]', "1 / 0"])
def test_a_mistake_in_a_packages_grants_names_it(install, project, grants):
    install(
        MODULE.replace("import ", "import Grant, ").replace("print,", f"print, grants=lambda _: {grants},")
    )

    with pytest.raises(Invalid, match="pigeon-post failed to list its grants"):
        grants_of(load_config(project("pigeon-post")).providers[0])


def test_a_secrets_model_never_shows_its_values():
    class Secret(SecretModel):
        password: Token | None = None

    secret = Secret.read('{"password": "hunter2"}')

    assert secret.password == "hunter2"
    assert "hunter2" not in f"{secret} {secret!r}"


def test_a_broken_package_that_the_project_does_not_use_stops_nothing(install, project):
    install("import no_such_library")

    loaded = load_for_deploy(project(rest='[[providers]]\nname = "sns"\ntype = "sns"\nrate = 1'))

    assert "pigeon" not in json.loads(loaded.bundle())["providerTypes"]


def test_a_message_that_a_provider_cannot_carry_whole_goes_to_the_next(install):
    install()
    ses = '[[providers]]\nname = "ses"\ntype = "ses"\nsender = "a@example.com"\nrate = 10\n'
    world = World(providers='attachments_bucket = "b"\n' + PIGEON + ses)
    world.user()
    world.files["bill.pdf"] = b"%PDF"

    world.request("plain")
    world.request("attached", attachments=[{"key": "bill.pdf", "filename": "bill.pdf"}])
    world.run()

    sent = {name: [call.notification_id for call in each.calls] for name, each in world.providers.items()}
    assert sent == {"pigeon": ["plain"], "ses": ["attached"]}
