"""Write comments on a sheet's cells. Their text is in one part, and their boxes in another."""

import re

from lxml import etree
from openpyxl.utils import coordinate_to_tuple
from openpyxl.xml.constants import SHEET_MAIN_NS

from jaxcog.filling.archive import RELATIONSHIPS, Archive, Element, child
from jaxcog.reading.formats.workbook import PREDICTED

CONFIRM = "To confirm this form, delete this comment. Or type the right form in the cell."
_OFFICE = "application/vnd.openxmlformats-officedocument"
_NO_COMMENTS = f'<comments xmlns="{SHEET_MAIN_NS}"><authors/><commentList/></comments>'
# In a sheet, the link to the boxes must come before these.
_AFTER_THE_LINK = (
    *("legacyDrawingHF", "drawingHF", "picture", "oleObjects", "controls", "webPublishItems"),
    *("tableParts", "extLst", "AlternateContent"),
)
_VML = (
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office" '
    'xmlns:x="urn:schemas-microsoft-com:office:excel"'
)
_BOX_TYPE = (
    f'<v:shapetype {_VML} id="_x0000_t202" coordsize="21600,21600" o:spt="202" '
    'path="m,l,21600r21600,l21600,xe"><v:path o:connecttype="rect"/></v:shapetype>'
)
_BOX = (
    f'<v:shape {_VML} id="_x0000_s{{id}}" type="#_x0000_t202" fillcolor="#ffffe1" '
    'style="position:absolute;margin-left:60pt;margin-top:2pt;{size};visibility:hidden">'
    '<v:textbox/><x:ClientData ObjectType="Note"><x:MoveWithCells/><x:SizeWithCells/>'
    "<x:AutoFill>False</x:AutoFill><x:Row>{row}</x:Row><x:Column>{column}</x:Column>"
    "</x:ClientData></v:shape>"
)
_SHAPE = re.compile(r"<((?:\w+:)?shape)\s.*?</\1>", re.DOTALL)


class Comments:
    """These are the comments of the sheet in one part of an archive."""

    def __init__(self, archive: Archive, sheet: str) -> None:
        self.archive, self.sheet = archive, sheet
        if not archive.linked(sheet, "comments"):
            kind = f"{_OFFICE}.spreadsheetml.comments+xml"
            archive.add(sheet, "comments", "xl/comments{}.xml", kind, _NO_COMMENTS.encode())
        self.root = archive.edit(next(iter(archive.linked(sheet, "comments").values())))
        self.by_cell = {comment.get("ref"): comment for comment in self.root.iter("{*}comment")}
        self.boxes = self._part_of_boxes()

    def is_threaded(self, cell: str) -> bool:
        """Tell whether a cell has a thread of replies. Excel drops any other comment there."""
        if (comment := self.by_cell.get(cell)) is None:
            return False
        author = self.root.find("{*}authors")[int(comment.get("authorId"))]
        return (author.text or "").startswith("tc=")

    def write(self, cell: str, form: str, lines: list[str]) -> None:
        """Put a prediction's comment below the user's own, in place of any earlier prediction's."""
        comment = self.by_cell[cell] if cell in self.by_cell else self._new(cell)
        text = comment.find("{*}text")
        runs = [*text.findall("{*}t"), *text.findall("{*}r/{*}t")]
        users = _without_prediction(runs)
        ours = "\n".join([*([""] if users else []), PREDICTED + form, *lines, CONFIRM])
        if text.find("{*}t") is None:
            runs.append(child(run := child(text, "r"), "t"))
            text.insert(len(runs) - 1, run)  # before any phonetic guide
        set_text(runs[-1], (runs[-1].text or "") + ours)
        self._fit_box(cell, users + ours)

    def _new(self, cell: str) -> Element:
        authors = self.root.find("{*}authors")
        if "jaxcog" not in [author.text for author in authors]:
            child(authors, "author").text = "jaxcog"
        number = [author.text for author in authors].index("jaxcog")
        comment = child(self.root.find("{*}commentList"), "comment", ref=cell, authorId=str(number))
        child(comment, "text")
        return comment

    def _part_of_boxes(self) -> str:
        archive, root = self.archive, self.archive.edit(self.sheet)
        if (link := root.find("{*}legacyDrawing")) is None:
            given = "xl/drawings/vmlDrawing{}.vml", f"{_OFFICE}.vmlDrawing", _new_drawing(archive)
            link_id = archive.add(self.sheet, "vmlDrawing", *given)
            rest = root.find("{*}sheetData").itersiblings("{*}*")
            later = [one for one in rest if etree.QName(one).localname in _AFTER_THE_LINK]
            link = child(root, "legacyDrawing", **{f"{{{RELATIONSHIPS}}}id": link_id})
            if later:
                later[0].addprevious(link)
        return archive.linked(self.sheet, "vmlDrawing")[link.get(f"{{{RELATIONSHIPS}}}id")]

    def _fit_box(self, cell: str, text: str) -> None:
        """Give a cell a large enough box. Excel's VML is not always XML, so edit it as text."""
        lengths = list(map(len, text.splitlines()))
        width = max(144, min(480, 7 * max(lengths) + 20))
        size = f"width:{width}px;height:{20 * sum(1 + length // 66 for length in lengths) + 10}px"
        row, column = (number - 1 for number in coordinate_to_tuple(cell))
        vml = self.archive.parts[self.boxes].decode("latin-1")
        place = re.compile(rf"Note.*Row>\s*{row}\s*<.*Column>\s*{column}\s*<", re.DOTALL)
        if old := next((box[0] for box in _SHAPE.finditer(vml) if place.search(box[0])), None):
            new = re.sub(r"width:[^;]*;\s*height:[^;'\"]*", size, old, count=1)
            vml = vml.replace(old, re.sub(r"<((?:\w+:)?Anchor)>[^<]*</\1>", "", new))
        else:
            blocks = [1024 * int(block) for block in re.findall(r'data="(\d+)', vml)]
            number = 1 + max([1024, *blocks, *map(int, re.findall(r"_x0000_s(\d+)", vml))])
            box = _BOX.format(id=number, size=size, row=row, column=column)
            before, end, after = vml.rpartition("</xml>")
            vml = before + ("" if 'id="_x0000_t202"' in vml else _BOX_TYPE) + box + end + after
        self.archive.parts[self.boxes] = vml.encode("latin-1")


def set_text(element: Element, text: str) -> None:
    element.text = re.sub("[\x00-\x08\x0b-\x1f\ufffe\uffff]", "", text)  # XML cannot hold these
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _new_drawing(archive: Archive) -> bytes:
    """Return an empty drawing, with a block of 1,024 numbers for shapes that no other one has."""
    others = b"".join(content for name, content in archive.parts.items() if name.endswith(".vml"))
    block = 1 + max([0, *map(int, re.findall(rb"_x0000_s(\d+)", others))]) // 1024
    layout = f'<o:shapelayout v:ext="edit"><o:idmap v:ext="edit" data="{block}"/></o:shapelayout>'
    return f"<xml {_VML}>{layout}</xml>".encode()


def _without_prediction(runs: list[Element]) -> str:
    """Take an earlier prediction out of a comment's runs of text, and return what is left."""
    whole = "".join(run.text or "" for run in runs)
    if earlier := re.search(rf"\s*{PREDICTED}.*?({re.escape(CONFIRM)}|\Z)", whole, re.DOTALL):
        first = 0
        for run in runs:
            text = run.text or ""
            start, end = (max(0, place - first) for place in earlier.span())
            set_text(run, text[:start] + text[end:])
            first += len(text)
    return "".join(run.text or "" for run in runs)
