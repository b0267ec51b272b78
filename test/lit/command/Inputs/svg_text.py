"""Prints the text of an SVG file, which must be well-formed."""

import sys
from xml.etree import ElementTree

for text in ElementTree.parse(sys.argv[1]).iterfind(".//{*}text"):
    print(ascii(text.text))
