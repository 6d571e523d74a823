"""A report's Markdown as the body of a page that needs no other file."""

import html
import re
from base64 import b64encode
from collections.abc import Mapping
from itertools import pairwise

from markdown_it import MarkdownIt

from survsel.report.markdown import Markdown

# On a phone a cell breaks before its interval, and never inside that or inside "< 0.001".
_KEPT_TOGETHER = re.compile(r"(\([^\s<>]+ to [^\s<>]+\)|&lt; 0\.001)(?=</td>)")


def anchor(heading: str) -> str:
    """The id that Pandoc gives a heading, so that one link serves in both renderings."""
    return re.sub(r"[^\w .-]", "", heading.lower()).replace(" ", "-")


def to_html(text: str, figures: Mapping[str, bytes]) -> Markdown:
    """`figures` has the SVG drawing of each file name. A paragraph that starts with one becomes a figure."""
    parser = MarkdownIt("commonmark").enable("table")
    tokens = parser.parse(text)
    for place, (opening, content) in enumerate(pairwise(tokens)):
        if opening.type == "heading_open" and opening.tag == "h2":
            opening.attrSet("id", anchor(content.content))
        elif content.children and (image := content.children[0]).type == "image":
            caption = html.escape(html.unescape(image.content))
            drawing = b64encode(figures[str(image.attrs["src"])]).decode()
            opening.tag = tokens[place + 2].tag = "figure"
            content.type = "html_inline"
            content.content = (
                f'<img src="data:image/svg+xml;base64,{drawing}" alt="{caption}">'
                f"<figcaption>{caption}</figcaption>"
            )
    page = parser.renderer.render(tokens, parser.options, {})
    return Markdown(_KEPT_TOGETHER.sub(r'<span class="together">\g<0></span>', page))
