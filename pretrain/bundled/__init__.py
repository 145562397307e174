"""The real series that ship in the package. README.md beside this file credits them."""

from pathlib import Path

REFERENCES = Path(__file__).parent / "references"
SUITE = Path(__file__).parent / "suite"
