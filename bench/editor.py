"""Times `cleat lsp` from an edit to its diagnostics, and to its cycle counts.

Each edit moves the whole kernel down a line, so no earlier result can be used again. The status
is 1 if a median misses its goal.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

GOALS = {"diagnostics": 50.0, "cycles": 300.0}


class Server:
    def __init__(self, cleat: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([cleat, "lsp"], stdin=pipe, stdout=pipe)
        self.send("initialize", {"capabilities": {}}, id=0)
        self.receive()

    def send(self, method: str, params: dict[str, Any], **more: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        length = int(self.process.stdout.readline().split(b":")[1])
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(length))

    def edit(self, file: Path, version: int) -> dict[str, float]:
        """Returns the milliseconds until each kind of answer."""
        text = "\n" * version + file.read_text()
        document = {"textDocument": {"uri": file.resolve().as_uri(), "version": version}}
        whole = {"start": {"line": 0, "character": 0}, "end": {"line": len(text), "character": 0}}
        start, times = time.perf_counter(), dict[str, float]()
        if version == 0:
            opened = document["textDocument"] | {"languageId": "opencl", "text": text}
            self.send("textDocument/didOpen", {"textDocument": opened})
        else:
            self.send("textDocument/didChange", document | {"contentChanges": [{"text": text}]})
        self.send("textDocument/inlayHint", document | {"range": whole}, id=1)
        while "cycles" not in times:
            message = self.receive()
            if "id" in message and "cycles" not in str(message.get("result")):
                sys.exit(f"{file} got no cycle counts: {message}")
            kind = "cycles" if "id" in message else "diagnostics"
            times.setdefault(kind, (time.perf_counter() - start) * 1e3)
        return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cleat", type=Path, help="the executable")
    parser.add_argument("--suite", type=Path, default=Path(__file__).with_name("suite"))
    parser.add_argument("--edits", type=int, default=5, help="for each file (default 5)")
    args = parser.parse_args()

    def show(name: str, edits: list[dict[str, float]]) -> dict[str, float]:
        medians = {kind: statistics.median(edit[kind] for edit in edits) for kind in GOALS}
        print(f"{name:16}" + "".join(f"{median:13.1f}" for median in medians.values()))
        return medians

    server, every = Server(args.cleat), []
    print(f"{'Median, in ms':16}" + "".join(f"{kind:>13}" for kind in GOALS))
    for file in sorted(args.suite.glob("*.cl")):
        server.edit(file, 0)
        edits = [server.edit(file, version + 1) for version in range(args.edits)]
        show(file.stem, edits)
        every += edits
    server.process.communicate()
    medians = show("all edits", every)
    show("goal", [GOALS])
    return 0 if all(medians[kind] < goal for kind, goal in GOALS.items()) else 1


if __name__ == "__main__":
    sys.exit(main())
