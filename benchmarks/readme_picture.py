"""Draw the README's picture.

python benchmarks/readme_picture.py docs/samples.png
"""

import sys
from pathlib import Path

from tsfoundry.corpus import ReGeN, read_series
from tsfoundry.corpus.quality.plots import side_by_side
from tsfoundry.hub.rendering import png
from tsfoundry.pretrain.bundled import REFERENCES

if __name__ == "__main__":
    reference = read_series(REFERENCES / "auckland_pedestrians.parquet")
    Path(sys.argv[1]).write_bytes(png(side_by_side(reference, ReGeN.fit(reference).sample(2, 336), rows=2)))
