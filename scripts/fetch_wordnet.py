"""Put WordNet in the folder given: from NLTK's server, or else from conda-forge's copy."""

import json
import shutil
import subprocess
import sys
import tarfile
from io import StringIO
from pathlib import Path
from urllib.request import urlopen

import nltk

from masm_ray.text.wordnet import PACKAGES


def from_conda_forge(folder):
    """Only two corpora of the package's 3 GB are unpacked."""
    search = ["micromamba", "search", "--json", "--channel", "conda-forge", "nltk_data=2022.05.27"]
    (package, *_) = json.loads(subprocess.check_output(search))["result"]["pkgs"]
    with urlopen(package["url"]) as stream, tarfile.open(fileobj=stream, mode="r|*") as archive:
        for member in archive:
            member.name = member.name.removeprefix("lib/nltk_data/")
            if member.name.startswith(tuple(PACKAGES.values())):
                archive.extract(member, folder, filter="data")


folder = Path(sys.argv[1])
print("Fetching WordNet", flush=True)
if not nltk.download(list(PACKAGES), download_dir=folder, quiet=True, print_error_to=StringIO()):
    if not shutil.which("micromamba"):
        sys.exit("WordNet could not be fetched, so the tests that need it will be skipped.")
    from_conda_forge(folder)
