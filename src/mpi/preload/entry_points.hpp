#pragma once

#include <array>
#include <atomic>

#include "native/functions.hpp"
#include "native/interface.hpp"

#define TUTTI_EXPORT extern "C" [[gnu::visibility("default")]]

namespace tutti::mpi {

/// The three entry points of each symbol. Each is one jump through a table.
enum class Entry : std::uint8_t {
  mpi,    ///< the exported MPI_x
  pmpi,   ///< the exported PMPI_x
  inner,  ///< not exported; the MPI's own symbols are made to point here, so it lies below all profiling tools
};

void set_jump(Entry entry, std::size_t symbol, void* target);

void* inner_entry_point(std::size_t symbol);

/// Where a call goes whose jump has not been set. Defined in link.cpp.
void* resolve(Entry entry, std::size_t symbol);

/// A function that takes the place of MPI_Init or MPI_Init_thread until the binding has been opened.
void* opening_entry_point(std::size_t symbol);

/// Defined in open_binding.cpp. It sets the jumps of both.
void open_binding();

/// Defined in interface.cpp.
InterfaceLink& interface_link();

}  // namespace tutti::mpi
