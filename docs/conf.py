"""Sphinx's settings: ``sphinx-build -W docs build/manual``."""

import mbselect

project, release = "mbselect", mbselect.__version__
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.viewcode"]
default_role = "py:obj"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
numpydoc_show_class_members = False
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_default_options = {
    "members": True,
    # Methods come from this package's private bases, but not from those of scikit-learn or Python.
    "inherited-members": (
        "BaseEstimator,SelectorMixin,TransformerMixin,_SetOutputMixin,_MetadataRequester,"
        "BaseException,dict,tuple"
    ),
    "exclude-members": "set_fit_request,set_score_request",
}
html_theme_options = {"page_width": "1150px", "sidebar_width": "230px"}
