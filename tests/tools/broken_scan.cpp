// Preloaded, this stands for an MPI whose Scan reports success and does nothing. It ignores its arguments, so it fits
// every MPI's ABI.
#include "support/below_tutti.h"

namespace {

int do_nothing() { return 0; }

[[gnu::constructor]] void break_scan() { replace_native("PMPI_Scan", reinterpret_cast<void*>(do_nothing)); }

}  // namespace
