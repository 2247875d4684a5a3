"""Turns a workload's source into SPIR-V, with one of the tools that people use."""

import subprocess
import tempfile
from pathlib import Path

CLANG = [
    "clang-15",
    "--target=spir64",
    "-Xclang",
    "-no-opaque-pointers",
    "-c",
    "-emit-llvm",
    "-o",
    "kernel.bc",
]
TRANSLATE = ["llvm-spirv-15", "kernel.bc", "-o", "kernel.spv"]

# The optimization level for Clang, by the tool's name.
LEVELS = {"llvm-spirv": "-O2", "llvm-spirv-O0": "-O0"}


def check(tool: str) -> str:
    """`tool` is a name in LEVELS, or the path of a `cleat` executable."""
    return tool if tool in LEVELS else str(Path(tool).resolve(strict=True))


def make(tool: str, source: str, standard: str) -> bytes:
    language = f"-cl-std={standard}"
    if tool in LEVELS:
        commands = [[*CLANG, LEVELS[tool], language, "kernel.cl"], TRANSLATE]
    else:
        emit = ["--emit", "spirv", "-o", "kernel.spv"]
        commands = [[tool, "build", "kernel.cl", f"--options={language}", *emit]]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cl").write_text(source)
        for command in commands:
            subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "kernel.spv").read_bytes()
