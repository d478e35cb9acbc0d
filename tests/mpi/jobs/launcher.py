"""Starts jobs with Tutti preloaded, and reads what they print."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass

TIMEOUT_SECONDS = 120


@dataclass
class Result:
    status: int
    out: str
    err: str

    def lines(self):
        return self.out.splitlines()

    def messages(self):
        """The lines that Tutti printed."""
        return [line for line in (self.out + self.err).splitlines() if line.startswith("tutti:")]

    def paths(self):
        """From the summary: the calls over all ranks, by collective and algorithm."""
        counts = Counter()
        for collective, algorithm, count in re.findall(r"^tutti:\s+(\w+)\s+(\w+)\s+(\d+)", self.err, re.MULTILINE):
            counts[collective, algorithm] += int(count)
        return counts

    def calls(self, on_host):
        """The calls of each collective that the host or that Tutti served."""
        counts = Counter()
        for (collective, algorithm), count in self.paths().items():
            if (algorithm == "host") == on_host:
                counts[collective] += count
        return dict(counts)


class Launcher:
    def __init__(self, mpiexec, library, programs):
        self.mpiexec = mpiexec
        self.library = library
        self.programs = programs
        self.jobs = []

    def ranks(self, count, program, *arguments, libraries=None, under=(), **settings):
        """The launcher's arguments for some ranks. A setting `chunk=64` becomes TUTTI_CHUNK=64."""
        variables = [f"TUTTI_{name.upper()}={value}" for name, value in settings.items()]
        heap = [self.library.with_name("libtutti-heap.so")] if "shared_heap" in settings else []
        preload = ":".join(map(str, libraries or [self.library, *heap]))
        return ["-n", count, *under, "env", f"LD_PRELOAD={preload}", *variables, self.programs / program, *arguments]

    def start(self, first, *others):
        command = [self.mpiexec, *first]
        for group in others:
            command += [":", *group]
        return self.spawn(command)

    def spawn(self, command):
        pipe = subprocess.PIPE
        job = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True)
        self.jobs.append(job)
        return job

    @staticmethod
    def wait(job):
        out, err = job.communicate(timeout=TIMEOUT_SECONDS)
        return Result(job.returncode, out, err)

    def bare(self, *arguments):
        """Runs the host's launcher to its end, without Tutti."""
        return self.wait(self.start(arguments))

    def finish(self, job):
        """Waits for a job that must succeed."""
        result = self.wait(job)
        assert result.status == 0, result.out + result.err
        return result

    def run(self, count, program, *arguments, **settings):
        return self.finish(self.start(self.ranks(count, program, *arguments, **settings)))

    def stop_jobs(self):
        for job in self.jobs:
            if job.poll() is None:
                # Unlike SIGKILL, this lets the launcher end its ranks.
                job.terminate()
                self.wait(job)
