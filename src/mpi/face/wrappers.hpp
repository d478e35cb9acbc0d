#pragma once

#include <array>
#include <atomic>

#include "mpi/binding.hpp"
#include "mpi/face/division.hpp"
#include "mpi/face/fortran.hpp"
#include "mpi/face/heap.hpp"
#include "mpi/face/observed/catalogue.hpp"
#include "mpi/face/serve.hpp"

// The shapes of wrapper. Each has `c` and `fortran` entry points, and `call_next` passes a call on unchanged to what
// would have got it without Tutti: the host, or another profiling tool.

namespace tutti::mpi {

template <Function function, Form form>
inline std::atomic<void*> next_target = nullptr;

template <Function function, Form form, class Result, class... Arguments>
Result call_next(Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(next_target<function, form>.load())(arguments...);
}

/// Which of its arguments is a flag that it sets, or -1.
constexpr int flag_position(Function function) {
  using enum Function;
  if (function == Test || function == Request_get_status) return 1;
  if (function == Testall || function == Request_get_status_all) return 2;
  return function == Testany || function == Request_get_status_any || function == Iprobe || function == Improbe ? 3
                                                                                                                : -1;
}

/// A call whose C prototype is `Prototype`, and which `description` serves or declines.
template <Function function, const auto& description, class Prototype>
struct CallWrapper;

template <Function function, const auto& description, class... Parameters>
struct CallWrapper<function, description, int(Parameters...)> {
  template <class>
  using Reference = void*;

  template <Form form>
  static int c(Parameters... arguments) {
    const int code = description(arguments...);
    if (code == MPI_SUCCESS) [[likely]]
      return code;
    return code == declined ? call_next<function, form, int>(arguments...) : end_call(function, code);
  }

  /// mpi_f08 passes the same references as the older bindings, but `error` may be absent.
  template <Form form>
  static void fortran(Reference<Parameters>... arguments, MPI_Fint* error) {
    end_fortran<form>(serve_fortran(1, arguments...), arguments..., error);
  }

  template <Form form>
  static void end_fortran(int code, Reference<Parameters>... arguments, MPI_Fint* error) {
    if (code == declined) return call_next<function, form, void>(arguments..., error);
    end_call(function, code);
    if constexpr (flag_position(function) >= 0) flag_to_fortran(std::array{arguments...}[flag_position(function)]);
    if (error != nullptr) *error = code;
  }

  /// `requests` is the length of the call's array of those, if it has one.
  [[gnu::flatten, gnu::noinline]] static int serve_fortran(int requests, Reference<Parameters>... arguments) {
    if (runtime != nullptr) return description(FortranArgument<Parameters>(arguments, requests).get()...);
    explain_absence();
    return declined;
  }
};

/// The same for a blocking collective, whose path for small messages is inlined straight through.
template <Function function, const auto& description, class Prototype>
struct CollectiveWrapper;

template <Function function, const auto& description, class... Parameters>
struct CollectiveWrapper<function, description, int(Parameters...)>
    : CallWrapper<function, description, int(Parameters...)> {
  template <Form form>
  [[gnu::flatten]] static int c(Parameters... arguments) {
    return CallWrapper<function, description, int(Parameters...)>::template c<form>(arguments...);
  }
};

/// The same for a call on requests. Those on a list start with its length, and Fortran counts their indices from 1.
template <Function function, const auto& description, class Prototype>
struct RequestWrapper;

template <Function function, const auto& description, class... Parameters>
struct RequestWrapper<function, description, int(Parameters...)>
    : CallWrapper<function, description, int(Parameters...)> {
  using Base = CallWrapper<function, description, int(Parameters...)>;
  using enum Function;
  static constexpr bool gives_one = function == Waitany || function == Testany || function == Request_get_status_any;
  static constexpr bool gives_some =
      function == Waitsome || function == Testsome || function == Request_get_status_some;
  static constexpr bool takes_list = gives_one || gives_some || function == Waitall || function == Testall ||
                                     function == Startall || function == Request_get_status_all;

  template <Form form>
  static void fortran(typename Base::template Reference<Parameters>... arguments, MPI_Fint* error) {
    const std::array integers{static_cast<MPI_Fint*>(arguments)...};
    const bool has_ours = runtime != nullptr && !runtime->requests.has_nothing();
    const int code = has_ours ? Base::serve_fortran(takes_list ? *integers[0] : 1, arguments...) : declined;
    if constexpr (gives_one) {
      if (code != declined && *integers[2] != MPI_UNDEFINED) ++*integers[2];
    } else if constexpr (gives_some) {
      for (int i = 0; code != declined && i < *integers[2]; ++i) ++integers[3][i];
    }
    Base::template end_fortran<form>(code, arguments..., error);
  }
};

/// MPI_Init and MPI_Init_thread. `References` are the Fortran arguments.
template <Function function, class Prototype, class... References>
struct InitWrapper;

template <Function function, class... Parameters, class... References>
struct InitWrapper<function, int(Parameters...), References...> {
  template <Form form>
  static int c(Parameters... arguments) {
    expect_start();
    const int code = call_next<function, form, int>(arguments...);
    start();
    return code;
  }

  template <Form form>
  static void fortran(References... arguments) {
    expect_start();
    call_next<function, form, void>(arguments...);
    start();
  }
};

/// MPI_Comm_dup and MPI_Comm_split. `Keys` are the colour and the key, if there are any.
template <Function function, class... Keys>
struct DivisionWrapper {
  static int colour_of(int colour = 0, int /*key*/ = 0) { return colour; }

  template <Form form>
  static int c(MPI_Comm parent, Keys... keys, MPI_Comm* result) {
    const Division division(function, parent);
    if (result != nullptr) *result = host.null_comm;
    const int code = call_next<function, form, int>(parent, keys..., result);
    const MPI_Comm child = code == MPI_SUCCESS && result != nullptr ? *result : host.null_comm;
    division.finish(code_by_result(code, result != nullptr), colour_of(keys...), child);
    return code;
  }

  template <Form form>
  static void fortran(MPI_Fint* parent, Keys*... keys, MPI_Fint* result, MPI_Fint* error) {
    if (runtime == nullptr) return call_next<function, form, void>(parent, keys..., result, error);
    const Division division(function, comm_from_fortran(*parent));
    const int colour = colour_of(*keys...);
    MPI_Fint code = MPI_SUCCESS;
    call_next<function, form, void>(parent, keys..., result, &code);
    division.finish(code, colour, code == MPI_SUCCESS ? comm_from_fortran(*result) : host.null_comm);
    if (error != nullptr) *error = code;
  }
};

/// The other constructors of communicators, of which Tutti only notes parent and child. `indices` number the arguments.
template <Function function,
          class Indices = std::make_index_sequence<rules[static_cast<std::size_t>(function)].arguments>>
struct ConstructorWrapper;

template <Function function, std::size_t... indices>
struct ConstructorWrapper<function, std::index_sequence<indices...>> {
  template <std::size_t>
  using Argument = Word;

  template <Form form>
  static int c(Argument<indices>... arguments) {
    return construct({function, form, next_target<function, form>}, {arguments...});
  }

  template <Form form>
  static void fortran(Argument<indices>... arguments, Word error) {
    construct({function, form, next_target<function, form>}, {arguments..., error});
  }
};

/// MPI_Comm_free and MPI_Comm_disconnect.
template <Function function>
struct FreeWrapper {
  /// The host waits for all requests on a communicator that is disconnected, and those of Tutti's hold one of its own.
  static void prepare(MPI_Comm comm) {
    if (function == Function::Comm_disconnect && runtime->requests.has_orphans()) runtime->requests.await_orphans(comm);
  }

  template <Form form>
  static int c(MPI_Comm* comm) {
    if (runtime == nullptr || comm == nullptr || *comm == host.null_comm) return call_next<function, form, int>(comm);
    prepare(*comm);
    Communicators::Freeing freeing(runtime->communicators, *comm);
    const int code = call_next<function, form, int>(comm);
    if (code_by_result(code, *comm == host.null_comm) != MPI_SUCCESS) freeing.failed();
    return code;
  }

  template <Form form>
  static void fortran(MPI_Fint* comm, MPI_Fint* error) {
    if (runtime == nullptr || comm_from_fortran(*comm) == host.null_comm)
      return call_next<function, form, void>(comm, error);
    prepare(comm_from_fortran(*comm));
    Communicators::Freeing freeing(runtime->communicators, comm_from_fortran(*comm));
    MPI_Fint code = MPI_SUCCESS;
    call_next<function, form, void>(comm, &code);
    if (code != MPI_SUCCESS) freeing.failed();
    if (error != nullptr) *error = code;
  }
};

/// MPI_Alloc_mem. In Fortran the result is an integer or a C_PTR, which are stored alike.
template <Function function>
struct AllocMemWrapper {
  template <Form form>
  static int c(MPI_Aint bytes, MPI_Info info, void* result) {
    const int code = allocate_memory(bytes, info, result);
    return code == declined ? call_next<function, form, int>(bytes, info, result) : code;
  }

  template <Form form>
  static void fortran(MPI_Aint* bytes, MPI_Fint* info, void* result, MPI_Fint* error) {
    const int code = runtime != nullptr ? allocate_memory(*bytes, info_from_fortran(*info), result) : declined;
    if (code == declined) return call_next<function, form, void>(bytes, info, result, error);
    if (error != nullptr) *error = code;
  }
};

/// MPI_Win_test, which on Intel MPI looks before it polls. Programs expect one test after a barrier to succeed.
struct WinTestWrapper {
  static void prepare() {
    if (runtime != nullptr && !runtime->private_comm->barriers_poll()) runtime->private_comm->poll();
  }

  template <Form form>
  static int c(MPI_Win window, int* flag) {
    prepare();
    return call_next<Function::Win_test, form, int>(window, flag);
  }

  template <Form form>
  static void fortran(MPI_Fint* window, MPI_Fint* flag, MPI_Fint* error) {
    prepare();
    call_next<Function::Win_test, form, void>(window, flag, error);
  }
};

/// MPI_Free_mem.
struct FreeMemWrapper {
  template <Form form>
  static int c(void* block) {
    return free_memory(block) ? MPI_SUCCESS : call_next<Function::Free_mem, form, int>(block);
  }

  template <Form form>
  static void fortran(void* block, MPI_Fint* error) {
    if (!free_memory(block)) return call_next<Function::Free_mem, form, void>(block, error);
    if (error != nullptr) *error = MPI_SUCCESS;
  }
};

}  // namespace tutti::mpi
