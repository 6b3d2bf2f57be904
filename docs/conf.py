"""Sphinx's settings; `tox -e docs` builds the site into site/."""

import re

import skhouse

project = "skhouse"
release = skhouse.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
html_theme = "furo"
html_title = f"skhouse {release}"
html_show_copyright = False
myst_heading_anchors = 4

autosummary_ignore_module_all = False
autodoc_typehints = "none"  # The docstrings give the types.
default_role = "literal"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False


def skip_routing_methods(app, what, name, member, skip, options):
    return True if re.fullmatch(r"set_\w+_request", name) else None


def unlink_foreign_references(app, env, node, text):
    """Inherited docstrings point into scikit-learn's glossary and guide."""
    if node["refdoc"].startswith("api/") and node["reftype"] in ("ref", "term"):
        return text
    return None


def setup(app):
    app.connect("autodoc-skip-member", skip_routing_methods)
    app.connect("missing-reference", unlink_foreign_references)
