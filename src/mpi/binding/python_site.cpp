#include "mpi/binding/python_site.hpp"

#include <dlfcn.h>

#include <unordered_map>

#include "base/locator.hpp"
#include "base/per_thread.hpp"

namespace tutti::mpi {
namespace {

/// Functions of Python's stable ABI, from 3.9 on.
struct Interpreter {
  template <class Type>
  Type* find(const char* name) {
    void* found = dlsym(RTLD_DEFAULT, name);
    is_complete &= found != nullptr;
    return reinterpret_cast<Type*>(found);
  }

  bool is_complete = true;
  int (*is_initialized)() = find<int()>("Py_IsInitialized");
  void* (*own_state)() = find<void*()>("PyGILState_GetThisThreadState");
  int (*lock)() = find<int()>("PyGILState_Ensure");
  void (*unlock)(int) = find<void(int)>("PyGILState_Release");
  void* (*current_frame)() = find<void*()>("PyEval_GetFrame");
  int (*line_of)(void*) = find<int(void*)>("PyFrame_GetLineNumber");
  void* (*code_of)(void*) = find<void*(void*)>("PyFrame_GetCode");
  void* (*pending_error)() = find<void*()>("PyErr_Occurred");
  void* (*attribute)(void*, const char*) = find<void*(void*, const char*)>("PyObject_GetAttrString");
  void* (*encode_path)(void*) = find<void*(void*)>("PyUnicode_EncodeFSDefault");
  char* (*text_of)(void*) = find<char*(void*)>("PyBytes_AsString");
  void (*clear_error)() = find<void()>("PyErr_Clear");
  void (*release)(void*) = find<void(void*)>("Py_DecRef");
};

/// Each is kept alive, so that its address stays its own.
constexpr std::size_t most_code_objects = 4096;

Word script_of(const Interpreter& python, void* code) {
  void* name = python.attribute(code, "co_filename");
  void* path = name != nullptr ? python.encode_path(name) : nullptr;
  const Word script = path != nullptr ? enter_script(python.text_of(path)) : 0;
  python.clear_error();
  python.release(path);
  python.release(name);
  return script;
}

}  // namespace

Word python_site() {
  static const Interpreter python;
  if (!python.is_complete || python.is_initialized() == 0 || python.own_state() == nullptr) return 0;
  const int state = python.lock();
  Word site = 0;
  if (void* frame = python.pending_error() == nullptr ? python.current_frame() : nullptr) {
    auto& scripts = per_thread<std::unordered_map<void*, Word>, Interpreter>();
    void* code = python.code_of(frame);
    const auto known = scripts.find(code);
    const Word script = known != scripts.end() ? known->second : script_of(python, code);
    if (scripts.size() == most_code_objects || !scripts.emplace(code, script).second) python.release(code);
    if (const int line = python.line_of(frame); script != 0 && line > 0) site = script + line;
  }
  python.unlock(state);
  return site;
}

}  // namespace tutti::mpi
