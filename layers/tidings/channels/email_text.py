"""The text part of an email that was written only in HTML."""

import re
from html.parser import HTMLParser

_HIDDEN = {"title", "style", "script", "template"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "ul", "ol", "blockquote", "pre", "hr"}
_LINES = {"div", "tr", "li", "dt", "dd", "section", "article", "header", "footer", "center"}


class _TextWriter(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._breaks = 0
        self._hidden: str | None = None
        self._verbatim = False
        self._link: tuple[str, int] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._separate(tag)
        if tag in _HIDDEN:
            self._hidden = tag
        elif tag == "br":
            self._breaks += 1
        elif tag == "li":
            self._write("- ")
        elif tag == "pre":
            self._verbatim = True
        elif tag == "img":
            self._write(dict(attrs).get("alt") or "")
        elif tag == "a":
            self._link = ((dict(attrs).get("href") or "").strip(), len(self.parts))

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden:
            self._hidden = None
        elif tag == "pre":
            self._verbatim = False
        elif tag == "a" and self._link:
            url, start = self._link
            label = "".join(self.parts[start:]).strip()
            if url and not url.startswith("#") and label not in (url, url.partition(":")[2]):
                # The spaces keep a mail client from taking a bracket as part of the link.
                self._write(f" ( {url} )")
            self._link = None
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self._write(data if self._verbatim else re.sub(r"[ \t\r\n]+", " ", data))

    def _separate(self, tag: str) -> None:
        self._breaks = max(self._breaks, 2 if tag in _PARAGRAPHS else 1 if tag in _LINES else 0)
        if tag in ("td", "th"):
            self._write(" ")

    def _write(self, text: str) -> None:
        if text.strip():
            self.parts.append("\n" * min(self._breaks, 2))
            self._breaks = 0
        self.parts.append(text)


def plain_text(html: str) -> str:
    writer = _TextWriter()
    writer.feed(html)
    writer.close()
    return "\n".join(" ".join(line.split()) for line in "".join(writer.parts).split("\n")).strip()
