#!/usr/bin/env python3
"""`masm classify` as a Ray job:

ray job submit --working-dir . -- python jobs/classify.py RECORDS --classifier DIR --out RESULTS
"""

import sys

from masm_ray.cli import main

if __name__ == "__main__":
    main(["classify", *sys.argv[1:]])
