"""One self-contained page with the explanation and the pictures."""

import base64
import html
import io
import warnings
from typing import Any

from sklearn.base import clone

from .. import __version__
from .._explanation import as_cells
from .._optional import require
from .._selectors.searches import MarkovBlanketSelector
from .._selectors.stability import StabilitySelector
from ..plot import AlphaPathDisplay, BlanketDisplay, StabilityDisplay

_RESAMPLES = 20
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2rem; font-size: 1.2rem }
img { max-width: 100% }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 0.9rem; min-width: 40rem; width: 100% }
th, td { padding: 0.3rem 0.6rem; border-bottom: 1px solid #ddd; text-align: left;
         vertical-align: top }
td:first-child { min-width: 8rem }
tr > :not(:first-child, :last-child) { white-space: nowrap }
.kept { background: #eaf4fa }
"""
_CAVEATS = (
    "The search chose these tests after seeing the data, so their p-values are not valid for "
    "inference. A role says how a column informs the target, and not what causes what. A dropped "
    "column may be related to the target; it was not shown to add anything."
)


def make_report(
    selector: MarkovBlanketSelector, X: Any, y: Any, source: str, notes: list[str]
) -> str:
    """Return the page for a selector fitted on `X` and `y`, which come from the file `source`."""
    title = f"What tells about {y.name}"
    summary = (
        f"Selected {selector.support_.sum()} of {X.shape[1]} columns from {len(y):,} rows of "
        f"{source}, with algorithm {selector.algorithm}, alpha {selector.alpha} and "
        f"{selector.n_tests_:,} tests, by mbselect {__version__}."
    )
    body = [_tag("h1", title), _tag("p", summary)]
    if notes:
        body += [_tag("h2", "Notes"), "<ul>", *(_tag("li", note) for note in notes), "</ul>"]
    with warnings.catch_warnings():
        # The refits would repeat the notes, and the browser has letters that matplotlib lacks.
        warnings.simplefilter("ignore")
        body += [
            _tag("h2", "The blanket"),
            _picture(BlanketDisplay.from_estimator(selector), "The selected columns"),
            _tag("h2", "Why each column was kept or dropped"),
            _tag("p", _CAVEATS),
            _table(selector),
            _tag("h2", "Does it depend on alpha?"),
            _picture(AlphaPathDisplay.from_estimator(selector, X, y), "The selection by alpha"),
            _tag("h2", "Would it hold on other rows?"),
            *_stability(selector, X, y),
        ]
    head = [
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        _tag("title", title),
        f"<style>{_STYLE}</style>",
    ]
    page = [
        '<!doctype html><html lang="en"><head>',
        *head,
        "</head><body>",
        *body,
        "</body></html>",
    ]
    return "\n".join(page) + "\n"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"


def _table(selector: MarkovBlanketSelector) -> str:
    (heading, *rows), _ = as_cells(selector.explain(), limit=None)
    lines = ["<tr>" + "".join(_tag("th", cell) for cell in heading) + "</tr>"]
    for at, row in enumerate(rows):
        opening = '<tr class="kept">' if at < selector.support_.sum() else "<tr>"
        lines.append(opening + "".join(_tag("td", cell) for cell in row) + "</tr>")
    return "\n".join(['<div class="wide"><table>', *lines, "</table></div>"])


def _stability(selector: MarkovBlanketSelector, X: Any, y: Any) -> list[str]:
    # Half of the rows could otherwise pass for another type of target.
    same = clone(selector).set_params(verbose=0, target_type=selector.target_type_)
    stable = StabilitySelector(
        same, n_resamples=_RESAMPLES, random_state=0, verbose=selector.verbose
    )
    try:
        stable.fit(X, y)
    except ValueError as error:
        return [_tag("p", f"The search could not run on half of the rows. {error}")]
    method = (
        f"The search ran again on {_RESAMPLES} random halves of the rows. Half of the rows show "
        "less than all of them, so a weak column is found less often here. "
        "Equivalent columns may take turns."
    )
    return [_tag("p", method), _picture(StabilityDisplay.from_estimator(stable), "Frequencies")]


def _picture(display: Any, description: str) -> str:
    pyplot, image = require("matplotlib.pyplot", "cli"), io.BytesIO()
    # Text stays text, for the browser to set, and the same table gives the same page.
    with pyplot.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mbselect"}):
        display.figure_.savefig(image, format="svg", metadata={"Date": None}, bbox_inches="tight")
    pyplot.close(display.figure_)
    encoded = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{encoded}">'
