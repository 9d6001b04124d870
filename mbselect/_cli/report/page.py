"""The parts of one self-contained page, in which the user's text stays text."""

import base64
import html
import io
from collections.abc import Iterable, Sequence
from typing import Any

from ..._runtime.optional import require

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 56rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; line-height: 1.2 }
h2 { margin-top: 2rem; font-size: 1.25rem; border-top: 1px solid #ddd; padding-top: 1rem }
h3 { font-size: 1.05rem }
h2, h3 { break-after: avoid }
li { margin: 0.3rem 0 }
li, tr, img, dd { break-inside: avoid }
dt { font-weight: 600; break-after: avoid }
dd { margin: 0 0 0.5rem 1rem }
img { max-width: 100% }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 0.9rem; min-width: 50rem; width: 100% }
th, td { padding: 0.3rem 0.6rem; border-bottom: 1px solid #ddd; text-align: left;
         vertical-align: top }
td:first-child { min-width: 15rem }
td:last-child { width: 50% }
tr > :not(:first-child, :last-child) { white-space: nowrap }
.alert { background: #fff4e0; border-left: 0.3rem solid #e69f00; padding: 0.6rem 0.8rem }
.kept { background: #eaf4fa }
@media screen and (max-width: 40rem) { ol, ul { padding-left: 1.6rem } }
@media print { body { font-size: 11pt; margin: 0; max-width: none }
               .wide { overflow: visible } table { min-width: 0; font-size: 8.5pt }
               td:first-child { min-width: 9rem } img { max-height: 22cm } }
"""


def page(title: str, body: Iterable[str]) -> str:
    """Wrap the parts in a document that loads nothing and runs nothing."""
    parts = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        tag("title", title),
        f"<style>{_STYLE}</style></head><body>",
        tag("h1", title),
        *body,
        "</body></html>\n",
    ]
    return "\n".join(parts)


def tag(name: str, text: str) -> str:
    """Put text in an element."""
    return f"<{name}>{html.escape(text)}</{name}>"


def alert(lead: str, text: str) -> str:
    """Set off a paragraph that must not be missed."""
    return f'<p class="alert">{tag("strong", lead)}{html.escape(text)}</p>'


def items(kind: str, entries: Iterable[tuple[str, str]], start: int = 1) -> str:
    """List entries, each of which leads with a name in bold."""
    lines = (f"<li>{tag('strong', name)}{html.escape(text)}</li>" for name, text in entries)
    return "\n".join(
        [f'<{kind} start="{start}">' if start > 1 else f"<{kind}>", *lines, f"</{kind}>"]
    )


def table(heading: Sequence[str], rows: Sequence[Sequence[str]], n_kept: int) -> str:
    """Lay out rows, with the first `n_kept` shaded."""
    lines = ["<thead><tr>" + "".join(tag("th", cell) for cell in heading) + "</tr></thead>"]
    for at, row in enumerate(rows):
        opening = '<tr class="kept">' if at < n_kept else "<tr>"
        lines.append(opening + "".join(tag("td", cell) for cell in row) + "</tr>")
    return "\n".join(['<div class="wide"><table>', *lines, "</table></div>"])


def picture(display: Any, description: str, **saving: Any) -> str:
    """Embed a display's figure, and close it."""
    pyplot, image = require("matplotlib.pyplot", "cli"), io.BytesIO()
    figure = display.figure_
    if engine := figure.get_layout_engine():  # left to savefig, the figure would be drawn twice
        engine.execute(figure)
        figure.set_layout_engine(None)
    # Text stays text, for the browser to set, and the same table gives the same page.
    with pyplot.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mbselect"}):
        figure.savefig(image, format="svg", metadata={"Date": None}, **saving)
    pyplot.close(figure)
    source = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{description}" src="{source}">'
