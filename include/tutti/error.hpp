// The exception of Tutti's C++ headers.
#pragma once

#include <mpi.h>

#include <stdexcept>
#include <string>

namespace tutti {

class MpiError : public std::runtime_error {
 public:
  MpiError(int its_code, const std::string& function)
      : std::runtime_error(function + ": " + text_of(its_code)), code(its_code) {}

  static void check(int result, const char* function) {
    if (result != MPI_SUCCESS) throw MpiError(result, function);
  }

  int code;

 private:
  static std::string text_of(int code) {
    int has_started = 0;
    int has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (has_started == 0 || has_ended != 0) return "MPI is not running";
    char text[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(code, text, &length);
    return text;
  }
};

}  // namespace tutti
