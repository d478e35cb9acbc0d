"""What `tutti check` finds. A line that must get a warning ends in `//! RULE`, and no other line may get one."""

import re
from pathlib import Path

import pytest

PRELUDE = """#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define W MPI_COMM_WORLD
#define SUM(p, c) MPI_Allreduce(MPI_IN_PLACE, p, 1, MPI_INT, MPI_SUM, c)
#define SHARE(p) MPI_Bcast(p, 1, MPI_INT, 0, W)
"""
START = """int main(int argc, char** argv) {
int rank, size, n = 0, x = 0, i;
MPI_Comm sub, other;
MPI_Init(&argc, &argv);
MPI_Comm_rank(W, &rank);
MPI_Comm_size(W, &size);
"""
END = "\nMPI_Finalize();\nreturn 0;\n}\n"


def cases(text):
    """Each case starts with `== name`. What stands before a line `--` is outside `main`."""
    parts = re.split(r"^== (.*)\n", text, flags=re.MULTILINE)[1:]
    return [pytest.param(body, id=name) for name, body in zip(parts[::2], parts[1::2], strict=True)]


def assert_findings(tutti, case, name, *flags):
    outside, _, inside = case.rpartition("--\n")
    source = PRELUDE + outside + START + inside + END
    Path(name).write_text(source)
    lines = enumerate(source.splitlines(), 1)
    expected = {(str(number), line.split("//! ")[1]) for number, line in lines if "//! " in line}
    done = tutti("check", name, "--", *flags)
    found = re.findall(r"^\S+?:(\d+):\d+: warning: .* \[(?:collective-)?([\w-]+)\]$", done.stdout, re.MULTILINE)
    assert (sorted(found), done.returncode) == (sorted(expected), int(bool(expected))), done.stdout + done.stderr


BRANCHES = """
== one arm
if (rank == 0) MPI_Barrier(W); //! order
== other order
if (rank % 2) { MPI_Barrier(W); //! order
SHARE(&x); } else { SHARE(&x); MPI_Barrier(W); }
== blocking against nonblocking
MPI_Request r;
if (rank) { MPI_Ibarrier(W, &r); MPI_Wait(&r, MPI_STATUS_IGNORE); } //! order
else MPI_Barrier(W);
== equal arms
if (rank == 0) { x = 1; SHARE(&x); } else { SHARE(&n); }
== equal loops in both arms
if (rank == 0) { for (i = 0; i < size; ++i) SHARE(&x); } else { for (int k = 0; k < size; ++k) SHARE(&n); }
== conditions that all ranks share
if (size > 2 && argc > 1) MPI_Barrier(W);
== opposite conditions one after the other
if (rank == 0) SHARE(&x);
puts("between");
if (rank != 0) SHARE(&n);
== opposite conditions in other words
if (rank < 1) SHARE(&x);
if (rank > 0) SHARE(&n);
if (rank >= size / 2) MPI_Barrier(W);
if (size / 2 > rank) MPI_Barrier(W);
== files and windows
MPI_File all, own; MPI_Win window;
MPI_File_open(W, "a", MPI_MODE_RDWR, MPI_INFO_NULL, &all);
if (rank) MPI_File_write_all(all, &x, 1, MPI_INT, MPI_STATUS_IGNORE); //! order
if (rank > 1) MPI_File_close(&all); //! order
if (rank == 2) { MPI_File_open(MPI_COMM_SELF, "b", MPI_MODE_RDWR, MPI_INFO_NULL, &own); MPI_File_close(&own); }
MPI_Win_create(&x, 4, 1, MPI_INFO_NULL, W, &window);
if (rank == 3) MPI_Win_fence(0, window); //! order
== one condition twice
if (rank == 0) SHARE(&x); //! order
if (rank == 0) MPI_Barrier(W); //! order
== second half of a condition
if (size > 2 && rank < 2) MPI_Barrier(W); //! order
== switch
switch (rank) { case 0: MPI_Barrier(W); break; //! order
case 1: x = 1; break; default: break; }
== conditional operator
x = rank ? MPI_Barrier(W) : 0; //! order
== goto
if (rank > 3) goto out;
MPI_Barrier(W); //! order
out: x = 1;
== loop of rank rounds
for (i = 0; i < rank; ++i) MPI_Barrier(W); //! order
== loop with a break
for (i = 0; i < 9; ++i) { if (i > rank) break;
MPI_Barrier(W); } //! order
== loop with a continue
for (i = 0; i < 9; ++i) { if (i == rank) continue;
MPI_Barrier(W); } //! order
== local loop in a common one
for (i = 0; i < 9; ++i) { for (int k = 0; k < rank; ++k) x += k; MPI_Barrier(W); }
== convergence on a local value
do { x = rank + n++; MPI_Barrier(W); } while (x < 9); //! order
== convergence on a sum
do { x = rank + n++; SUM(&x, W); } while (x < 9);
== convergence on a sum that only the root has
do { MPI_Reduce(&n, &x, 1, MPI_INT, MPI_SUM, 0, W); } while (x < 9); //! order
== clock
double start = MPI_Wtime();
while (MPI_Wtime() - start < 1) MPI_Barrier(W); //! order
== early return
static void step(int r) { if (r > 1) return;
MPI_Barrier(W); } //! order
--
step(rank);
== finalize and exit
if (rank > 1) { MPI_Finalize(); exit(0); } //! order
MPI_Barrier(W);
== aborts
static void die(void) { puts("bad"); abort(); }
--
if (rank == 0 && argc < 2) MPI_Abort(W, 1);
if (rank == 1 && argc < 3) { die(); return 1; }
MPI_Barrier(W);
"""

VALUES = """
== through assignments
n = rank * 2; x = n + 1;
if (x > 3) MPI_Barrier(W); //! order
== through control
if (rank == 0) n = atoi(argv[1]);
for (i = 0; i < n; ++i) MPI_Barrier(W); //! order
== broadcast
if (rank == 0) n = atoi(argv[1]);
SHARE(&n);
for (i = 0; i < n; ++i) MPI_Barrier(W);
== broadcast unless alone
if (rank == 0) n = atoi(argv[1]);
if (size > 1) SHARE(&n);
for (i = 0; i < n; ++i) MPI_Barrier(W);
== sum unless alone, with the size as an argument
static void total(int ranks, int k) { if (ranks > 1) SUM(&k, W);
if (k) MPI_Barrier(W); }
--
total(size, rank);
== first round before the sum
x = rank;
while (x < 9) SUM(&x, W); //! order
== changed after the broadcast
SHARE(&x); if (rank) ++x;
if (x) MPI_Barrier(W); //! order
== taken from the broadcast by some
SHARE(&x); if (rank) n = x;
if (n) MPI_Barrier(W); //! order
== root keeps what it has sent
int a[2];
if (rank == 0) { n = getchar(); a[0] = n; }
MPI_Bcast(a, 2, MPI_INT, 0, W);
if (rank != 0) n = a[0];
if (n) MPI_Barrier(W);
== packed and unpacked
char bytes[64];
if (rank == 0) { n = getchar(); x = getchar(); i = 0;
MPI_Pack(&n, 1, MPI_INT, bytes, 64, &i, W); MPI_Pack(&x, 1, MPI_INT, bytes, 64, &i, W); }
MPI_Bcast(bytes, 64, MPI_PACKED, 0, W);
if (rank != 0) { i = 0; MPI_Unpack(bytes, 64, &i, &n, 1, MPI_INT, W); }
if (n) MPI_Barrier(W);
== copied out of a broadcast
int a[2], b[2];
if (rank == 0) { n = getchar(); b[0] = getchar(); a[0] = n; a[1] = b[0]; }
MPI_Bcast(a, 2, MPI_INT, 0, W);
memcpy(&n, a, sizeof n); b[0] = a[1];
if (n + b[0]) MPI_Barrier(W);
== owner of a maximum
struct { int value, rank; } own = {x, rank}, best;
MPI_Allreduce(&own, &best, 1, MPI_2INT, MPI_MAXLOC, W);
MPI_Bcast(&x, 1, MPI_INT, best.rank, W);
== extensions of GNU
if (({ n = 1; rank; })) MPI_Barrier(W); //! order
if (((((((((((((((((((((((((((((rank ?: 1) ?: 1) ?: 1) ?: 1) ?: 1) ?: 1) ?: 1)
 ?: 1) ?: 1) ?: 1) ?: 1) ?: 1) ?: 1) ?: 1)
 ?: 1) ?: 1) ?: 1) ?: 1) ?: 1) ?: 1) ?: 1)
 ?: 1) ?: 1) ?: 1) ?: 1) ?: 1) ?: 1) ?: 1)
) SHARE(&x); //! order
== overwritten
n = rank; n = 4;
if (n > 1) MPI_Barrier(W);
== array
int a[4] = {0}; a[1] = rank;
if (a[1]) MPI_Barrier(W); //! order
== index
int a[4] = {1, 0, 1, 0};
if (a[rank]) MPI_Barrier(W); //! order
== memory of a size that differs
int* p = (int*)malloc(rank + 4); p[0] = 1;
if (p && p[0]) MPI_Barrier(W);
== result of a function, in each call for itself
static int twice(int v) { return 2 * v; }
--
if (twice(size) > 2) MPI_Barrier(W);
if (twice(rank) > 2) SHARE(&x); //! order
== output argument
static void who(int* r) { MPI_Comm_rank(W, r); }
static void share(int* p) { SHARE(p); }
--
who(&n); x = n; share(&x);
if (x) SHARE(&i);
if (n) MPI_Barrier(W); //! order
== argument that a callee only reads
static void show(int* p) { printf("%d", *p); }
--
if (rank == 0) show(&n);
if (n) MPI_Barrier(W);
== global that one rank reads
static int steps = 1;
static void read_input(void) { steps = getchar(); }
--
if (rank == 0) read_input();
for (i = 0; i < steps; ++i) MPI_Barrier(W); //! order
== structure that is broadcast
struct Input { int steps; };
--
struct Input in;
if (rank == 0) in.steps = getchar();
MPI_Bcast(&in, sizeof in, MPI_BYTE, 0, W);
for (i = 0; i < in.steps; ++i) MPI_Barrier(W);
== fields that are copies, and one computed from them
static struct { int rank, me, is_root; } job;
--
MPI_Comm_rank(W, &job.rank); job.me = job.rank; job.is_root = job.me == 0;
if (job.is_root) MPI_Barrier(W); //! order
== fields apart
struct Job { int rank, size; };
static void run(struct Job* job) { if (job->size > 1) SHARE(&job->size);
if (job->rank > 1) MPI_Barrier(W); } //! order
--
struct Job job = {rank, size}; run(&job);
== a helper against the call itself
static void wait_for_all(MPI_Comm c) { MPI_Barrier(c); }
--
if (rank) wait_for_all(W); else MPI_Barrier(W);
== a flag that turns the collective off
static void note(int all) { if (all) MPI_Barrier(W); }
--
note(1);
if (rank == 0) note(0);
== recursion
static void down(int k) { if (k == 0) return;
MPI_Barrier(W); down(k - 1); } //! order
--
down(rank);
"""

COMMUNICATORS = """
== colour
n = rank % 2; MPI_Comm_split(W, n, rank, &sub);
if (n == 0) MPI_Barrier(sub);
if (rank % 2) SUM(&x, sub);
if (n == 0) SHARE(&x); //! order
if (rank == 0) MPI_Barrier(sub); //! order
== colour by a branch
if (rank < 2) n = 0; else n = MPI_UNDEFINED;
MPI_Comm_split(W, n, rank, &sub);
if (rank < 2) MPI_Barrier(sub);
if (sub != MPI_COMM_NULL) SUM(&x, sub);
if (sub != MPI_COMM_NULL) SHARE(&x); //! order
== the opposite of the colour
MPI_Comm_split(W, rank < 2, rank, &sub);
if (rank >= 2) MPI_Barrier(sub);
== a split in each arm
if (rank < 2) { MPI_Comm_split(W, 0, rank, &sub); MPI_Barrier(sub); } else MPI_Comm_split(W, 1, rank, &sub);
SUM(&x, sub);
== rank within a part
MPI_Comm_split(W, rank / 4, rank, &sub); MPI_Comm_rank(sub, &n);
if (n == 0) MPI_Barrier(sub); //! order
== leaders
MPI_Comm_split_type(W, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &sub); MPI_Comm_rank(sub, &n);
MPI_Comm_split(W, n, rank, &other);
if (n == 0) MPI_Barrier(other);
== sum within a part
MPI_Comm_split(W, rank / 4, rank, &sub); x = rank; SUM(&x, sub);
if (x > 1) MPI_Barrier(sub);
if (x > 2) SHARE(&n); //! order
== subset
MPI_Group group; MPI_Comm_group(W, &group); MPI_Comm_create(W, group, &sub);
if (rank < 2) MPI_Barrier(sub);
== self
if (rank == 0) MPI_Barrier(MPI_COMM_SELF);
== duplicate
MPI_Comm_dup(W, &sub);
if (rank) MPI_Barrier(sub); //! order
else MPI_Barrier(W);
== crossed order
MPI_Comm_dup(W, &sub);
if (rank) { MPI_Barrier(sub); MPI_Barrier(W); } //! order
else { MPI_Barrier(W); MPI_Barrier(sub); }
== constructor
if (rank) MPI_Comm_dup(W, &sub); //! order
"""

ARGUMENTS = """
== root
if (rank % 2) n = 1;
MPI_Bcast(&x, 1, MPI_INT, n, W); //! root
MPI_Bcast(&x, 1, MPI_INT, rank, W); //! root
for (i = 0; i < size; ++i) MPI_Bcast(&x, 1, MPI_INT, i, W);
== root that names itself
for (i = 0; i < size; ++i) {
if (rank == i) MPI_Bcast(&x, 1, MPI_INT, rank, W); else MPI_Bcast(&n, 1, MPI_INT, i, W); }
== root in two arms
if (rank) MPI_Bcast(&x, 1, MPI_INT, 1, W); //! root
else MPI_Bcast(&x, 1, MPI_INT, 0, W);
== operator
MPI_Op op = MPI_SUM; if (rank) op = MPI_MAX;
MPI_Allreduce(&n, &x, 1, MPI_INT, op, W); //! operator
MPI_Allreduce(&n, &x, 1, MPI_INT, size > 2 ? MPI_MIN : MPI_MAX, W);
== operator through a helper
static void fold(int* p, MPI_Op op) { MPI_Allreduce(MPI_IN_PLACE, p, 1, MPI_INT, op, W); } //! operator
--
if (rank) fold(&x, MPI_MIN); else fold(&x, MPI_MAX);
== datatype
MPI_Bcast(&x, 1, rank ? MPI_INT : MPI_FLOAT, 0, W); //! datatype
MPI_Bcast(&x, 1, rank ? MPI_INT : MPI_PACKED, 0, W);
== derived datatype on one rank
MPI_Datatype type = MPI_INT;
if (rank == 0) { MPI_Type_contiguous(1, MPI_INT, &type); MPI_Type_commit(&type); }
MPI_Bcast(&x, 1, type, 0, W);
== in place at the root
if (rank == 0) MPI_Gather(MPI_IN_PLACE, 0, MPI_BYTE, &x, 1, MPI_INT, 0, W);
else MPI_Gather(&n, 1, MPI_INT, NULL, 0, MPI_DATATYPE_NULL, 0, W);
== communicator
MPI_Comm_dup(W, &sub); if (rank % 2) sub = W;
MPI_Barrier(sub); //! communicator
== intercommunicator
MPI_Comm_get_parent(&sub);
MPI_Bcast(&x, 1, MPI_INT, rank == 0 ? MPI_ROOT : MPI_PROC_NULL, sub);
"""

THREADS = """
== every thread
#pragma omp parallel
MPI_Barrier(W); //! threads-all
#pragma omp parallel for
for (i = 0; i < 4; ++i) SHARE(&x); //! threads-all
#pragma omp parallel num_threads(1)
MPI_Barrier(W);
== one thread at a time
#pragma omp parallel
{
#pragma omp single
MPI_Barrier(W);
#pragma omp master
SHARE(&x);
#pragma omp master
SHARE(&n);
#pragma omp barrier
#pragma omp single nowait
MPI_Barrier(W);
}
MPI_Barrier(W);
== by thread number
#pragma omp parallel
{ int id = omp_get_thread_num(); if (id == 0) { MPI_Barrier(W); SHARE(&x); } }
== main thread
#pragma omp parallel
{ int is_main; MPI_Is_thread_main(&is_main); if (is_main) MPI_Barrier(W); }
== nowait
#pragma omp parallel
{
#pragma omp single nowait
MPI_Barrier(W);
#pragma omp single
SHARE(&x); //! threads-unordered
}
== nowait in a loop
#pragma omp parallel
for (int k = 0; k < 4; ++k) {
#pragma omp single nowait
MPI_Barrier(W); //! threads-unordered
}
== master and then single
#pragma omp parallel
{
#pragma omp master
MPI_Barrier(W);
#pragma omp single
SHARE(&x); //! threads-unordered
}
== sections
MPI_Comm_dup(W, &sub);
#pragma omp parallel sections
{
MPI_Barrier(W);
#pragma omp section
MPI_Barrier(sub);
#pragma omp section
SHARE(&x); //! threads-unordered
}
== tasks
#pragma omp parallel
#pragma omp single
{
MPI_Barrier(W);
#pragma omp task
SHARE(&x);
#pragma omp taskwait
#pragma omp task
SHARE(&n);
#pragma omp task
MPI_Barrier(W); //! threads-unordered
}
== a task of every thread
#pragma omp parallel
#pragma omp task
MPI_Barrier(W); //! threads-all
== in callees
static void once(void) {
#pragma omp single
MPI_Barrier(W);
}
static void each(void) { MPI_Barrier(W); } //! threads-all
--
#pragma omp parallel
{ once(); once(); each(); }
== a communicator for each thread
MPI_Comm comms[4];
for (i = 0; i < 4; ++i) MPI_Comm_dup(W, &comms[i]);
#pragma omp parallel
MPI_Barrier(comms[omp_get_thread_num()]);
== rank within a region
#pragma omp parallel
#pragma omp single
if (rank) MPI_Barrier(W); //! order
"""

SUPPRESSIONS = """
== comments
if (rank == 0) MPI_Barrier(W); // tutti: ignore
/* tutti: ignore, since the others wait elsewhere */
if (rank == 1) {
x = 1;
MPI_Barrier(W); }
x = 2; // tutti: ignore
if (rank == 2) MPI_Barrier(W); //! order
"""

CLASSES = """
== members, virtual calls, destructors, templates and exceptions
struct World { int me; MPI_Comm comm; explicit World(MPI_Comm c) : comm(c) { MPI_Comm_rank(c, &me); }
bool is_root() const { return me == 0; } };
struct Output { virtual ~Output() = default; virtual void write(World&) {} };
struct Parallel : Output { void write(World& w) override { MPI_Barrier(w.comm); } }; //! order
struct Guard { ~Guard() { MPI_Barrier(W); } }; //! order
template <class T> void share(T& value) { MPI_Bcast(&value, sizeof value, MPI_BYTE, 0, W); }
--
World world(W);
Output* out = new Parallel;
if (world.is_root()) out->write(world);
if (rank == 1) { Guard guard; }
if (world.is_root()) n = getchar();
if (rank == 2 && argc > 4) throw 1;
share(n);
if (n) MPI_Barrier(W);
== calls that the compiler writes
#include <memory>
struct Start { explicit Start(int k) { MPI_Bcast(&k, 1, MPI_INT, 0, W); } }; //! order
struct Heir : Start { using Start::Start; };
struct Made { explicit Made(int k) { SUM(&k, W); } }; //! order
struct Guard { ~Guard() { MPI_Barrier(W); } }; //! order
struct Holder { Guard guard; };
--
if (rank == 1) Heir heir(1);
if (rank == 2) auto made = std::make_unique<Made>(1);
if (rank == 3) { Holder holder; }
== sizes of containers
#include <map>
#include <vector>
--
std::vector<int> values(rank);
values.assign(4, rank);
for (int each : values) SUM(&each, W);
values.resize(size);
for (auto at = values.begin(); at != values.end(); ++at) SHARE(&x);
std::map<int, int> table = {{1, 2}};
x = table.find(rank) != table.end();
for (std::size_t k = 0; k < table.size(); ++k) SHARE(&n);
values.resize(rank);
for (auto at = values.begin(); at != values.end(); ++at) MPI_Barrier(W); //! order
== containers and lambdas
#include <algorithm>
#include <vector>
--
std::vector<int> mine(rank), all(4);
for (int& each : all) each = 0;
all[0] = rank;
for (std::size_t k = 0; k < all.size(); ++k) SUM(&x, W);
if (all[0]) SHARE(&x); //! order
for (int each : mine) SUM(&each, W); //! order
auto sync = [&] { if (rank) MPI_Barrier(W); }; //! order
sync();
if (rank) std::for_each(all.begin(), all.end(), [](int) { MPI_Barrier(W); }); //! order
"""


@pytest.mark.parametrize("case", cases(BRANCHES + VALUES + COMMUNICATORS + ARGUMENTS + THREADS + SUPPRESSIONS))
def test_c(tutti, case):
    assert_findings(tutti, case, "case.c")


@pytest.mark.parametrize("case", cases(CLASSES))
def test_cpp(tutti, case):
    assert_findings(tutti, case, "case.cpp")


def test_the_handles_of_each_mpi_are_told_apart(tutti, host, build):
    commands = (build / "compile_commands.json").read_text()
    command = re.search(rf'"command": ".*witness_{host}\.dir.*', commands)[0]
    flags = [f"-I{folder}" for folder in re.findall(r"(?:-isystem |-I)(\S+)", command)]
    for case in cases(ARGUMENTS + COMMUNICATORS):
        if case.id in ("operator", "datatype", "self", "colour by a branch"):
            assert_findings(tutti, case.values[0], "case.c", *flags)
