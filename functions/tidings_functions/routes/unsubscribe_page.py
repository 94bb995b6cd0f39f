"""The preference page's HTML. It has no script and loads nothing, and its URL is a secret."""

import base64
import hashlib
from html import escape

from aws_lambda_powertools.event_handler import Response

from tidings.users.unsubscribe import Choices

_STYLE = """
:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
main { max-width: 28rem; margin: 3rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem }
fieldset { margin: 2rem 0 1rem; padding: .5rem 1rem; border: 1px solid GrayText; border-radius: .5rem }
label { display: flex; gap: .75rem; align-items: center; padding: .5rem 0 }
input { width: 1.25rem; height: 1.25rem; margin: 0 }
button { font: inherit; padding: .6rem 1.2rem; border: 1px solid transparent; border-radius: .5rem;
  color: #fff; background: #1d4ed8; cursor: pointer }
[role=status] { padding: .75rem 1rem; border-left: .25rem solid #16a34a; background: #16a34a22 }
"""
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def _page(status: int, title: str, *parts: str) -> Response[str]:
    html = "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{title}</title><style>{_STYLE}</style></head><body><main><h1>{title}</h1>",
            *parts,
            "</main></body></html>",
        ]
    )
    return Response(status, "text/html; charset=utf-8", html, dict(_HEADERS))


def broken_link_page() -> Response[str]:
    advice = "<p>It may have been cut short. Open the whole link, or the one in a more recent email.</p>"
    return _page(403, "This link does not work", advice)


def choices_page(category: str, choices: Choices, *, saved: bool) -> Response[str]:
    name, wanted, parts = escape(_words(category)), choices.wanted.get(category), []
    news = ["Your choices are saved."] if saved else []
    if wanted is False:
        news.append(f"You are unsubscribed from {name} email.")
    if news:
        parts.append(f'<p role="status">{" ".join(news)}</p>')
    if choices.stopped_elsewhere:
        parts.append(
            "<p>Email to you is also stopped by a setting that this page cannot change. "
            "To get it again, look in your account or contact the sender.</p>"
        )
    if wanted:
        parts.append(
            '<form method="post"><button name="List-Unsubscribe" value="One-Click">'
            f"Unsubscribe from {name} email</button></form>"
        )
    if choices.wanted:
        parts += [
            '<form method="post" autocomplete="off"><fieldset><legend>Send me email about</legend>',
            *(_checkbox(each, on) for each, on in choices.wanted.items()),
            '</fieldset><button name="save" value="1">Save choices</button></form>',
        ]
    return _page(200, "Email preferences", *parts)


def _checkbox(category: str, on: bool) -> str:
    value, label = escape(category), escape(_words(category).capitalize())
    box = f'<label><input type="checkbox" name="on" value="{value}"{" checked" if on else ""}>{label}</label>'
    return box + (f'<input type="hidden" name="was" value="{value}">' if on else "")


def _words(category: str) -> str:
    return category.replace("_", " ").replace("-", " ")
