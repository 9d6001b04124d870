"""The one default that may differ from a release's: ``interactions``, from False to "auto".

That holds for MarkovBlanketSelector and find_blanket alone. A stored selector keeps the value
False, which its repr shows once that is not the default. With either default, these functions
restate what the current code gives as the releases gave it.
"""

import re

from sklearn.base import clone

from mbselect import MarkovBlanketSelector

_PATHS = ("mbselect:MarkovBlanketSelector", "mbselect:find_blanket")
_OLD, _NEW = (["interactions", "KEYWORD_ONLY", repr(default)] for default in (False, "auto"))


def undo_in_signature(path, parameters):
    return [_OLD if path in _PATHS and each == _NEW else each for each in parameters]


def undo_in_repr(text):
    return re.sub(r", interactions=False|interactions=False(, )?", "", text)


def undo_in_estimator(estimator):
    if isinstance(estimator, MarkovBlanketSelector) and estimator.interactions == "auto":
        return clone(estimator).set_params(interactions=False)
    return estimator
