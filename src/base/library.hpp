#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "base/error.hpp"

namespace tutti {

/// A shared library that is opened on demand, and stays open.
class Library {
 public:
  /// Takes the first of the names that opens. Throws Error, naming the package.
  Library(std::initializer_list<const char*> names, const char* package) {
    for (const char* name : names) handle_ = handle_ != nullptr ? handle_ : dlopen(name, RTLD_NOW | RTLD_LOCAL);
    const char* cause = dlerror();  // clears the error, which the program must not find later
    if (handle_ == nullptr)
      throw Error(std::string(*names.begin()) + " is missing or unusable (" + cause + "); install " + package);
  }

  /// Throws Error.
  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw Error(dlerror());
    return reinterpret_cast<Function*>(address);
  }

 protected:
  void* handle() const { return handle_; }

 private:
  void* handle_ = nullptr;
};

/// A library that is closed again, so that what the program loads later may bring its own copy.
class BorrowedLibrary : public Library {
 public:
  using Library::Library;
  BorrowedLibrary(const BorrowedLibrary&) = delete;
  BorrowedLibrary& operator=(const BorrowedLibrary&) = delete;
  ~BorrowedLibrary() { dlclose(handle()); }
};

}  // namespace tutti
