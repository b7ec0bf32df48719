"""Reading XML from other programs safely."""

from pathlib import Path

from lxml import etree

from uavdetect.errors import BadFile
from uavdetect.files import require_file

Element = etree._Element


def parse(content: bytes) -> Element:
    root = etree.fromstring(content, etree.XMLParser(resolve_entities=False, no_network=True))
    if namespace := root.nsmap.get(None):  # LabelImg would find none of the tags in a default namespace
        for element in list(root.iter(f"{{{namespace}}}*")):
            element.tag = etree.QName(element).localname
        etree.cleanup_namespaces(root)
    return root


def read_xml(path: Path, max_megabytes: float) -> tuple[Element, bytes]:
    require_file(path, max_megabytes)
    content = path.read_bytes().lstrip()
    try:
        root = parse(content)
    except etree.XMLSyntaxError as error:
        raise BadFile(path, f"is not well-formed XML: {error.msg}") from None
    if next(root.iter(etree.Entity), None) is not None:
        raise BadFile(path, "uses XML entities, which are not read")
    return root, content


def printable(name: str) -> str:
    """A file name may hold bytes that XML cannot."""
    return "".join(letter if letter.isprintable() else "_" for letter in name)
