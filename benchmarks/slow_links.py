#!/usr/bin/env python3
"""Times compression, multicast and the aggregation server between simulated nodes.

Needs Open MPI, iproute2, nftables and the target `benchmarks`.
"""

import re
import secrets
import statistics
import subprocess
import tempfile

from harness import (
    BENCHMARKS,
    BUILD,
    MIB,
    TUTTI,
    isolated,
    main,
    median_ms,
    on_cluster,
    output,
    ratio,
    rounded,
    run,
    sent_bytes,
    table,
    tutti,
)


def time_compression() -> list[list[str]]:
    modes = {
        "The MPI alone": [],
        "`zfp`": tutti("compress=zfp:1e-6"),
        "`zfp`, compressed whole and then sent": tutti("compress=zfp:1e-6", "segment=64M"),
        "`lossless`": tutti("compress=lossless"),
    }
    job = ["mpiexec.openmpi", "-n", "2"]
    stencil = [BUILD / "examples/stencil_openmpi", 128, 150, 1]
    rounds = [[float(output(*job, *layer, *stencil).split()[3]) for layer in modes.values()] for _ in range(5)]
    rows = []
    for (name, layer), seconds in zip(modes.items(), zip(*rounds, strict=True), strict=True):
        printed = output(*job, *layer, BENCHMARKS / "compression_openmpi")
        *fields, noise = (list(map(float, row)) for row in re.findall(r"Tutti +(\S+) MB/s, (\S+)x.* (\S+)", printed))
        rates, gains, errors = zip(*fields, strict=True)
        spans = [f"{min(rates):.0f} to {max(rates):.0f} MB/s", f"{ratio(min(gains))} to {ratio(max(gains))}"]
        rows.append([name, *spans, f"{max(errors):.2g}", ratio(noise[1]), rounded(statistics.median(seconds), "s")])
    return rows


def compression() -> None:
    heads = ["", "Fields", "Beside the MPI", "Largest error", "Random bytes, beside the MPI", "The stencil"]
    table(heads, on_cluster(2, "1gbit", time_compression))


def time_multicast() -> list[list[str]]:
    def row(name: str, *layer: str) -> list[str]:
        counts = [sent_bytes()]
        for times in (2, 26):
            time = median_ms("-n", 8, *layer, *isolated("bcast", MIB, times))
            counts.append(sent_bytes())
        return [name, rounded(time, "ms"), rounded((counts[2] - 2 * counts[1] + counts[0]) / 24 / MIB, "MiB")]

    rows = [row("The MPI alone")]
    rows += [row(f"`schedule={name}`", *tutti(f"schedule={name}")) for name in ("auto", "chain", "double")]
    rows.append(row("Multicast", *tutti("multicast=on")))
    rule = "ip daddr 239.0.0.0/8 numgen random mod 100 lt 5 drop"
    losses = f"table ip loss {{ chain in {{ type filter hook input priority 0; {rule}; }}; }}"
    for host in range(1, 9):
        run("ip", "netns", "exec", f"node{host}", "nft", losses)
    return [*rows, row("Multicast, with 5% lost at each host", *tutti("multicast=on"))]


def multicast() -> None:
    table(["", "Time", "Sent by all hosts together"], on_cluster(8, "200mbit", time_multicast))


def time_aggregation() -> list[list[str]]:
    def row(name: str, *layer: str) -> list[str]:
        short, long = (median_ms("-n", 8, *layer, *isolated("allreduce", *call)) for call in ((8, 600), (4 * MIB, 8)))
        return [name, rounded(1000 * short, "µs"), rounded(long, "ms")]

    rows = [row("The MPI alone"), row("Tutti", *tutti()), row("`schedule=ring`", *tutti("schedule=ring"))]
    servers: tuple[tuple[str, str, list[str]], ...] = (
        ("Server on an unshaped link", "head", []),
        ("Server on a shaped link, which long calls go around", "node8", ["ip", "netns", "exec", "node8"]),
    )
    with tempfile.NamedTemporaryFile("w") as secret:
        print(secrets.token_hex(), file=secret, flush=True)
        for name, host, prefix in servers:
            command = [str(TUTTI), "aggregate", f"--listen={host}:7070", f"--secret={secret.name}"]
            with subprocess.Popen([*prefix, *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
                try:
                    assert server.stdout is not None and server.stdout.readline()
                    rows.append(row(name, *tutti(f"aggregate={host}:7070", f"aggregate_secret={secret.name}")))
                finally:
                    server.kill()
    return rows


def aggregation() -> None:
    table(["", "8 B", "4 MiB"], on_cluster(8, "200mbit", time_aggregation))


if __name__ == "__main__":
    main(__doc__, compression, multicast, aggregation)
