#include "mpi/binding/dispatch.hpp"

#include "mpi/binding/call_site.hpp"
#include "mpi/runtime/status.hpp"
#include "mpi/serve/serve.hpp"
#include "native/errors.hpp"
#include "profile/observer/observer.hpp"

namespace tutti::mpi {

int report(Result result, CommHandle comm, Function function) {
  const int code = error_code_of(result);
  if (result < Result::ok && code != success) raise_error(comm, code, signature_of(function).name);
  return code;
}

int dispatch(std::size_t symbol, const Words& words, Caller caller) {
  Call data;
  DecodedCall call(symbol, words, data);
  Result result = Result::ok;
  const char*& current = general_call;
  const ScopeExit leave([&current, outer = std::exchange(current, call.signature.name)] { current = outer; });
  // Any other exception comes from an error handler of the program's.
  try {
    if (is_profiling() || is_checking()) call.site = call_site(caller, call.symbol);
    result = profile_call(call);
    if (call.operation) return_request(call);
  } catch (const Error& error) {
    result = result_of(error);
  } catch (const std::bad_alloc& error) {
    result = result_of(error);
  }
  // The handler runs last, since it may throw or never return.
  if (call.deferred_error != success) [[unlikely]]
    raise_error(call.comm, call.deferred_error, call.signature.name);
  return result == Result::ok ? success : report(result, call.comm, call.function);
}

}  // namespace tutti::mpi
