"""Edit some parts of an Office file's zip archive, and copy all the others byte for byte."""

import itertools
import posixpath
import zipfile
from pathlib import Path
from typing import Any

from lxml import etree

Element = Any  # lxml has no type annotations

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_NO_LINKS = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'
_TYPES = "[Content_Types].xml"


class Archive:
    """An archive's `parts` are its files, by name."""

    def __init__(self, path: Path) -> None:
        with zipfile.ZipFile(path) as file:
            self._entries = {entry.filename: entry for entry in file.infolist()}
            self.parts = {name: file.read(name) for name in self._entries}
        self._edited: dict[str, Element] = {}

    def read(self, part: str) -> Element:
        """Return a part's XML. Changes to it are not saved."""
        if part in self._edited:
            return self._edited[part]
        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        return etree.fromstring(self.parts[part], parser)

    def edit(self, part: str) -> Element:
        """Return a part's XML, which is saved with its changes."""
        return self._edited.setdefault(part, self.read(part))

    def linked(self, part: str, kind: str) -> dict[str, str]:
        """Return the parts of a kind that one links to, by each link's id. The root is ""."""
        links = self.read(_links_of(part)) if _links_of(part) in self.parts else ()
        folder = posixpath.join("/", posixpath.dirname(part))
        return {
            link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target")))[1:]
            for link in links
            if link.get("Type", "").endswith(f"/{kind}")
        }

    def add(self, owner: str, kind: str, pattern: str, content_type: str, content: bytes) -> str:
        """Add a part, named by `pattern` and a free number. Return the id of `owner`'s link."""
        names = (pattern.format(number) for number in itertools.count(1))
        part = next(name for name in names if name not in self.parts)
        self.parts[part] = content
        self.set_type(part, content_type)
        self.parts.setdefault(_links_of(owner), _NO_LINKS)
        links = self.edit(_links_of(owner))
        taken = {link.get("Id") for link in links}
        link_id = next(f"rId{n}" for n in itertools.count(1) if f"rId{n}" not in taken)
        target = posixpath.relpath(f"/{part}", posixpath.dirname(f"/{owner}"))
        child(links, "Relationship", Id=link_id, Type=f"{RELATIONSHIPS}/{kind}", Target=target)
        return link_id

    def set_type(self, part: str, content_type: str) -> None:
        def declared(types: Element) -> list[Element]:
            return [entry for entry in types if entry.get("PartName") == f"/{part}"]

        if [entry.get("ContentType") for entry in declared(self.read(_TYPES))] != [content_type]:
            types = self.edit(_TYPES)
            for entry in declared(types) or [child(types, "Override", PartName=f"/{part}")]:
                entry.set("ContentType", content_type)

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
            for name, content in self.parts.items():
                if name in self._edited:
                    tree = self._edited[name].getroottree()
                    content = etree.tostring(tree, encoding="UTF-8", standalone=True)
                file.writestr(self._entries.get(name, name), content)


def child(parent: Element, tag: str, **attributes: str) -> Element:
    """Append an element in its parent's namespace."""
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


def _links_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")
