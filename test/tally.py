"""Adds up pytest's reports. A skipped test, or a run that broke off, counts as a failure."""

import sys
from pathlib import Path
from xml.etree import ElementTree

folder = Path(sys.argv[1])
cases = [case for path in folder.glob("*.xml") for case in ElementTree.parse(path).iter("testcase")]
bad = sum(any(child.tag in ("failure", "error", "skipped") for child in case) for case in cases)
failed = bad + (folder / "crashed").exists()
print(f"{len(cases) - bad} passed, {failed} failed")
sys.exit(1 if failed or not cases else 0)
