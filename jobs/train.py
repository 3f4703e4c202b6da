#!/usr/bin/env python3
"""`masm train` as a Ray job. Options override the settings in train.toml, beside this file:

ray job submit jobs/train.py
ray job submit --working-dir . -- python jobs/train.py DATA --out MODEL
"""

import sys
from pathlib import Path

from masm_ray.cli import main

if __name__ == "__main__":
    main(["train", "--settings", str(Path(__file__).with_suffix(".toml")), *sys.argv[1:]])
