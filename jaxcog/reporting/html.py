"""Render a page as one HTML file that needs nothing else, not even a font."""

import base64
import io
import logging
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from fontTools import subset

from jaxcog.exceptions import JaxcogError
from jaxcog.reporting.ownership import check_replaceable


def check_page(out: Path, force: bool) -> None:
    """Raise if a page could not be written, or would replace a file of the user's."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise JaxcogError(f"{out}: this is a web page, so end its name with .html.")
    check_replaceable([out], force)


def render(name: str, title: str, data: dict[str, Any], **values: Any) -> bytes:
    """Fill `templates/NAME.html`. Its script, `NAME.js`, gets the `data`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxcog.reporting"), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.get_template(f"{name}.html").render(
        title=title, data=data, script=f"{name}.js", font="FONT", **values
    )
    return page.replace("base64,FONT", f"base64,{_font(page)}", 1).encode()


def _font(text: str) -> str:
    """Return the glyphs that a text uses, so that IPA looks right whatever fonts a reader has."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    options = subset.Options(flavor="woff", name_IDs=["*"])  # the names hold the font's licence
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    font = subset.load_font(file, options)
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(set(text)), unicodes=range(32, 127))
    subsetter.subset(font)
    buffer = io.BytesIO()
    subset.save_font(font, buffer, options)
    return base64.b64encode(buffer.getvalue()).decode()
