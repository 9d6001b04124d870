"""Whether the p-values of confirm, and the bound on false selections, hold on generated systems.

The systems are those of benchmarks.data.systems, with 30 columns and 1,000 rows.

confirm    The selection is the true blanket and three other columns, so every column outside the
           blanket is a true null. It is confirmed on 500 rows. "Any false" is the share of systems
           in which some such column has a corrected p-value of at most 0.05.
stability  StabilitySelector around the default selector at alpha 0.01, on 10 halves, with its
           default threshold. A false selection is any column outside the true blanket.
"""

import warnings
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from mbselect import MarkovBlanketSelector, StabilitySelector

from ..common import add_subset, make_parser, positive, with_progress
from ..data.systems import FAMILIES, make_system
from ..report import markdown, write

N_COLUMNS, N_ROWS, N_EXTRA, ALPHA = 30, 1000, 3, 0.05


def run(family: str, seed: int, with_stability: bool) -> dict[str, object]:
    """Measure one system."""
    system = make_system(family, N_COLUMNS, seed, N_ROWS)
    is_member = np.isin(np.arange(N_COLUMNS), list(system.members))
    kept = [*system.members, *np.flatnonzero(~is_member)[:N_EXTRA]]
    (X, X_new), (y, y_new) = np.split(system.X, 2), np.split(system.y, 2)
    selector = MarkovBlanketSelector(0.01, always_include=kept, max_features=len(kept)).fit(X, y)
    rejected = np.array(selector.confirm(X_new, y_new).to_dict()["p_value"]) <= ALPHA
    record = {
        "family": family,
        "any false, %": 100 * rejected[~is_member].any(),
        "members confirmed, %": 100 * rejected[is_member].mean(),
    }
    if with_stability:
        stable = StabilitySelector(MarkovBlanketSelector(0.01), n_resamples=10, random_state=seed)
        n_false = stable.fit(system.X, system.y).support_[~is_member].sum()
        record |= {"false selections": n_false, "expected_false_": stable.expected_false_}
    return record


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the benchmark."""
    parser = make_parser(__doc__)
    add_subset(parser, "--families", FAMILIES)
    parser.add_argument("--systems", type=positive, default=200, help="a 40th get stability")
    options = parser.parse_args(arguments)
    cells = with_progress(list(product(options.families, range(options.systems))))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        records = pd.DataFrame(run(family, seed, seed % 40 == 0) for family, seed in cells)
    means = records.groupby("family", sort=False).mean()
    write(options.output, "claims", records, {"Claims": markdown(means, ".1f")})


if __name__ == "__main__":
    main()
