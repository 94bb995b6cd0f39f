import json

import pytest

from tests.support.samples import sample
from tidings.channels.sms_segments import sms_size
from tidings.core.channel import Channel
from tidings.templates.model import Template
from tidings.templates.rendering import RenderError, TemplateContext, digest_parameters, render, render_key

ANA = TemplateContext({"id": "10", "email": "ana@example.com", "attributes": {"name": "Ana"}}, "en", "UTC")


def rendered(channel, section, reader=ANA, **parameters):
    template = Template.parse({"category": "orders", channel: section})
    return render(template, Channel(channel), parameters, reader)


def text(source, reader=ANA, **parameters):
    return rendered("sms", {"text": source}, reader, **parameters).text


def test_a_name_is_escaped_once_in_html_and_nowhere_else():
    name = "O'Dell & <Co>"
    email = rendered("email", {"subject": "{{ n }}", "html": "<p>{{ n }}</p>"}, n=name)
    assert email.html == "<p>O&#39;Dell &amp; &lt;Co&gt;</p>"
    assert rendered("email", {"subject": "s", "html": "<p>{{ n | escape }}</p>"}, n=name).html == email.html
    push = rendered("push", {"body": "{{ n }}"}, n=name)
    assert {email.subject, email.text, push.body, text("{{ n }}", n=name)} == {name}


def test_a_value_cannot_leave_its_attribute_run_as_liquid_or_add_a_header():
    section = {"subject": "{{ s }}", "html": '<p class="{{ c }}">{{ v }}</p>'}
    email = rendered("email", section, s="Hi\r\nBcc: x@example.net", c='red" title="x', v="{{ user.email }}")
    assert email.html == '<p class="red&#34; title=&#34;x">{{ user.email }}</p>'
    assert email.subject == "Hi Bcc: x@example.net"


@pytest.mark.parametrize("parameters", [{}, {"x": None}])
@pytest.mark.parametrize("use", ["x", "x | upcase", "x | plus: 1", "x | currency", "'a' | append: x"])
def test_a_missing_or_null_value_is_never_printed(use, parameters):
    with pytest.raises(RenderError, match=r"^sms\.text: x is missing or null$"):
        text(f"Hi {{{{ {use} }}}}", **parameters)


@pytest.mark.parametrize("parameters", [{}, {"x": None}])
def test_if_and_default_cope_with_what_is_missing(parameters):
    source = "{% if x %}a{% endif %}{% if x == nil %}b{% endif %}{{ x | default: 'c' }}{{ user.name }}"
    assert text(source, **parameters) == "bcAna"


@pytest.mark.parametrize(
    "source",
    [
        "{{ table[secret] }}",
        "{{ table }}",
        "{{ secret | currency }}",
        "{{ secret | datetime }}",
        "{{ 1 | divided_by: secret }}",
        "{% if secret > 3 %}a{% endif %}",
        "{{ empty_list | first }}",
    ],
)
def test_an_error_never_holds_a_value(source):
    with pytest.raises(RenderError) as caught:
        text("a" + source, secret="hunter2", table={"k": "hunter2"}, empty_list=[])
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{% for i in (1..n) %}{% endfor %}", "loops more"),
        ("{% for i in (1..n) reversed %}{% endfor %}", "loops more"),
        ("{{ (1..n) | join }}", "loops more"),
        ("{% for i in (1..9000) %}{{ long }}{% endfor %}", "too large"),
        ("{% for i in (1..99) %}{% assign long = long | append: long %}{% endfor %}", "too large"),
        ("{% if nothing %}a{% endif %}", "is empty"),
        ("{{ long }}", "needs 7 GSM-7 segments, and max_segments is 3"),
    ],
)
def test_what_is_past_a_limit_fails_and_is_never_cut(source, reason):
    with pytest.raises(RenderError, match=reason):
        text(source, n=10**12, long="a" * 1000)


@pytest.mark.parametrize(("locale", "expected"), [("pt-BR", "br"), ("pt-PT", "pt"), ("fr", "default")])
def test_a_locale_falls_back_to_its_language_and_then_the_default(locale, expected):
    locales = {"pt_br": {"sms": {"text": "br"}}, "pt": {"sms": {"text": "pt"}}}
    template = Template.parse({"category": "c", "sms": {"text": "default"}, "locales": locales})
    assert render(template, Channel.SMS, {}, TemplateContext({}, locale, "UTC")).text == expected


@pytest.mark.parametrize(
    ("locale", "expected"),
    [("de", "1.234,50 € 1.234,5"), ("de-XX", "1.234,50 € 1.234,5"), ("zz", "€1,234.50 1,234.5")],
)
def test_numbers_follow_the_reader_and_not_a_parameter(locale, expected):
    source = "{{ n | currency: 'EUR' }} {{ n | decimal }}"
    assert text(source, TemplateContext({}, locale, "UTC"), n="1234.5", locale="fr") == expected


@pytest.mark.parametrize(("at", "shown"), [("2027-03-14T03:30:00Z", "13 22:30"), ("2027-03-14", "14 00:00")])
def test_a_time_moves_to_the_readers_zone_and_a_date_stays(at, shown):
    assert (
        text("{{ at | datetime: format: 'd HH:mm' }}", TemplateContext({}, "en", "America/New_York"), at=at)
        == shown
    )


@pytest.mark.parametrize("body", ["Sale", '<a href="{{ unsubscribe_url }}">Stop</a>'])
def test_marketing_email_has_its_unsubscribe_link_once_in_each_part(body):
    reader = TemplateContext({}, "en", "UTC", "https://example.com/u/t")
    email = rendered("email", {"subject": "s", "html": f"<style>p{{}}</style><body>{body}</body>"}, reader)
    assert email.html.count(reader.unsubscribe_url) == email.text.count(reader.unsubscribe_url) == 1
    assert email.html.endswith("</body>")
    assert "p{}" not in email.text


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", " JavaScript:x", "java\tscript:x", "//x.example", "/\\x"]
)
def test_an_in_app_url_is_web_or_relative(url):
    section = {"title": "t", "url": "{{ u }}"}
    assert rendered("in_app", section, u="/a?b=c:d").url == "/a?b=c:d"
    with pytest.raises(RenderError, match=r"in_app\.url"):
        rendered("in_app", section, u=url)


def test_whatsapp_gets_one_line_parameters_and_a_language():
    section = {"template": "t", "parameters": ["{{ a }}"]}
    content = rendered("whatsapp", section, TemplateContext({}, "pt-BR", "UTC"), a="Flat 2\n\tElm      Road")
    assert (content.language, content.parameters) == ("pt_BR", ("Flat 2 Elm Road",))


def test_a_digest_has_the_latest_event_the_count_and_the_first_hundred():
    parameters = digest_parameters([{"n": n} for n in range(150)])
    assert render_key("{{ n }} {{ count }} {{ events.last.n }}", parameters, ANA) == "149 150 99"


@pytest.mark.parametrize(
    ("body", "segments"), [("a" * 158 + "€", 1), ("a" * 159 + "€", 2), ("ŵ" + "{" * 69, 1), ("😀" * 67, 3)]
)
def test_segments_are_counted_as_carriers_count_them(body, segments):
    assert sms_size(body).segments == segments


def test_segments_agree_with_twilios_calculator():
    cases = json.loads(sample("sms-segments/twilio-cases.json").read_text())
    assert [sms_size(case["body"]) for case in cases] == [(c["encoding"], c["segments"]) for c in cases]
