"""Read a report as a browser would, with the standard library's parser."""

import re
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

_VOID = {"meta", "link"}
_TAGS = {
    *("html", "head", "meta", "link", "title", "style", "body", "div", "article"),
    *("section", "h1", "h2", "h3", "p", "b", "i", "small", "span", "dl", "dt", "dd"),
    *("table", "thead", "tbody", "tr", "th", "td", "figure", "figcaption", "svg"),
    *("g", "defs", "path", "rect", "circle", "text", "use", "clippath", "image"),
}


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self._builder = TreeBuilder()
        self.feed(report.to_html())
        self.root = self._builder.close()

    def handle_starttag(self, tag, attrs):
        self._builder.start(tag, dict(attrs))
        if tag in _VOID:
            self._builder.end(tag)

    def handle_endtag(self, tag):
        assert self._builder.end(tag).tag == tag

    def handle_data(self, data):
        self._builder.data(data)

    def texts(self, path):
        return [text_of(element) for element in self.root.iterfind(f".//{path}")]

    def tables(self, path="table"):
        return [
            [[text_of(cell) for cell in row] for row in table.iter("tr")]
            for table in self.root.iterfind(f".//{path}")
        ]

    def facts(self):
        return dict(zip(self.texts("dt"), self.texts("dd"), strict=True))

    def check_self_contained(self):
        """Allow no tag that runs or loads anything, and no address outside the page."""
        elements = list(self.root.iter())
        assert {element.tag for element in elements} <= _TAGS
        styles, targets = self.texts("style"), []
        for element in elements:
            for name, value in element.items():
                assert not name.startswith("on")
                styles.append(value)
                targets += [value] if name.endswith(("href", "src")) else []
        assert "@import" not in " ".join(styles)
        targets += re.findall(r"url\((.*?)\)", " ".join(styles))
        anchors = {f"#{element.get('id')}" for element in elements}
        assert all(t in anchors or t.startswith("data:") for t in targets)


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def amount_in(text):
    """Return the last amount of dollars in a text."""
    sign, digits = re.findall(r"(\N{MINUS SIGN}?)\$([\d,]+\.?\d*)", text)[-1]
    return float(digits.replace(",", "")) * (-1 if sign else 1)
