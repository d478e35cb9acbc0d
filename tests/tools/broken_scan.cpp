// Preloaded, this stands for a host whose Scan reports success and does nothing. It ignores its arguments, so it fits
// every MPI's ABI.
extern "C" __attribute__((visibility("default"))) int PMPI_Scan() { return 0; }
