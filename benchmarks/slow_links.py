#!/usr/bin/env python3
"""Times compression, multicast and the aggregation server between simulated nodes.

Needs Open MPI, iproute2, nftables, `make` and `cmake --build build --target benchmarks`.
"""

import secrets
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from cluster import BENCHMARKS, MIB, ROOT, TIMEOUT_SECONDS, main, median_ms, program, tutti


def output(*arguments: str) -> str:
    command = ["mpiexec.openmpi", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS, check=True).stdout


def compression() -> None:
    modes = {
        "zfp": ["compress=zfp:1e-6"],
        "zfp, compressed whole and then sent": ["compress=zfp:1e-6", "segment=64M"],
        "lossless": ["compress=lossless"],
    }
    for name, settings in modes.items():
        print(name, output("-n", "2", *tutti(*settings), str(BENCHMARKS / "compression_openmpi")), sep="\n", flush=True)
    layers = {"MPI": [], "lossless": tutti("compress=lossless"), "zfp": tutti("compress=zfp:2e-6")}
    stencil = [str(ROOT / "build/examples/stencil_openmpi"), "128", "150", "1"]
    rounds = [{name: output("-n", "2", *layer, *stencil).split() for name, layer in layers.items()} for _ in range(5)]
    for name in layers:
        seconds = statistics.median(float(words[name][3]) for words in rounds)
        print(f"stencil, {name:8} {seconds:.3f} s, heat {rounds[0][name][1]}")


def sent_bytes() -> int:
    return sum(int(path.read_text()) for path in Path("/sys/class/net").glob("port*/statistics/rx_bytes"))


def multicast() -> None:
    def row(name: str, *layer: str) -> None:
        counts = [sent_bytes()]
        for times in (2, 26):
            time = median_ms("-n", "8", *layer, *program("bcast", MIB, times))
            counts.append(sent_bytes())
        print(
            f"{name:24} {time:6.1f} ms, {(counts[2] - 2 * counts[1] + counts[0]) / 24 / MIB:.2f} MiB sent", flush=True
        )

    row("MPI")
    for schedule in ("auto", "chain", "double"):
        row(f"schedule={schedule}", *tutti(f"schedule={schedule}"))
    row("multicast", *tutti("multicast=on"))
    rule = "ip daddr 239.0.0.0/8 numgen random mod 100 lt 5 drop"
    table = f"table ip loss {{ chain in {{ type filter hook input priority 0; {rule}; }}; }}"
    for host in range(1, 9):
        subprocess.run(["ip", "netns", "exec", f"node{host}", "nft", table], check=True)
    row("multicast, 5% lost", *tutti("multicast=on"))


def aggregation() -> None:
    def row(name: str, *layer: str) -> None:
        short, long = (median_ms("-n", "8", *layer, *program("allreduce", *call)) for call in ((8, 600), (4 * MIB, 8)))
        print(f"{name:24} 8 B {1000 * short:5.0f} us, 4 MiB {long:6.1f} ms", flush=True)

    row("MPI")
    row("Tutti", *tutti())
    row("Tutti's ring", *tutti("schedule=ring"))
    with tempfile.NamedTemporaryFile("w") as secret:
        print(secrets.token_hex(), file=secret, flush=True)
        for host, prefix in (("head", []), ("node8", ["ip", "netns", "exec", "node8"])):
            command = [str(ROOT / "build/bin/tutti"), "aggregate", f"--listen={host}:7070", f"--secret={secret.name}"]
            with subprocess.Popen([*prefix, *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
                try:
                    assert server.stdout is not None and server.stdout.readline()
                    row(f"server on {host}", *tutti(f"aggregate={host}:7070", f"aggregate_secret={secret.name}"))
                finally:
                    server.kill()


if __name__ == "__main__":
    cases = {
        "compression": (compression, 2, "1gbit"),
        "multicast": (multicast, 8, "200mbit"),
        "aggregation": (aggregation, 8, "200mbit"),
    }
    sys.exit(main(__doc__, cases))
