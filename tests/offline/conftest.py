"""Tests of the offline commands. CLEAT_COMPILER names `cleat`, and the loader finds its driver."""

import os
import sys
from pathlib import Path

import pytest

os.environ["PYOPENCL_NO_CACHE"] = "1"
sys.path.append(str(Path(__file__).parents[2] / "bench"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
