#!/usr/bin/env python3
"""`masm train` as a Ray job. Options override the settings in train.toml, beside this file:

ray job submit jobs/train.py
ray job submit --working-dir . -- python jobs/train.py DATA --out MODEL
"""

import sys
from pathlib import Path

from masm_ray.cli import main

if __name__ == "__main__":
    has_settings = any(word.partition("=")[0] == "--settings" for word in sys.argv)
    defaults = [] if has_settings else ["--settings", str(Path(__file__).with_suffix(".toml"))]
    main(["train", *defaults, *sys.argv[1:]])
