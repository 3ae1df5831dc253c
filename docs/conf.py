"""Sphinx's settings, for ``make docs``. The pages are plain Markdown; ``_site`` adds the rest."""

import sys
from pathlib import Path

import truestep

sys.path.insert(0, str(Path(__file__).with_name("_site")))

project = html_title = "Truestep"
release = truestep.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "generated_pages",
    "plain_markdown",
]

myst_heading_anchors = 4
smartquotes = False  # it would turn the dashes of a flag into one
default_role = "py:obj"
highlight_language = "text"
suppress_warnings = ["misc.highlighting_failure"]

add_module_names = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_custom_sections = [("Attributes", "params_style")]
python_maximum_signature_line_length = 88
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_copy_source = html_show_copyright = False
html_static_path = ["_site/style.css"]
html_css_files = ["style.css"]
