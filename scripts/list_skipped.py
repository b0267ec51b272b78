"""Lists the tests that were skipped, by reason.

Usage: list_skipped.py FOLDER

The folder holds a folder for each part of scripts/test, with the JUnit reports
of GoogleTest, lit and pytest.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def read_skipped(report: Path) -> Iterator[tuple[str, str]]:
    """Yields the reason and the name of each."""
    for test in ElementTree.parse(report).iter("testcase"):
        skipped = test.find("skipped")
        if skipped is None:
            continue
        # GoogleTest starts with the file and line.
        message = re.sub(r"^\S+:\d+\s", "", skipped.get("message", "")).strip()
        # To lit, a test that its filter leaves out is skipped too.
        if not message.startswith("Test not selected"):
            name = f"{test.get('classname')}.{test.get('name')}"
            yield message or "no reason is given", name


def main(folder: str) -> None:
    names = defaultdict(list)
    for report in sorted(Path(folder).glob("*/*.xml")):
        for reason, name in read_skipped(report):
            names[report.parent.name, reason].append(name)
    for (part, reason), skipped in names.items():
        print(f"{part} skipped {len(skipped)}: {reason}", *skipped, sep="\n  ")
    if not names:
        print("no test was skipped")


if __name__ == "__main__":
    main(*sys.argv[1:])
