#pragma once

#include <latticebench/plugin.h>

#include <functional>
#include <string>

#include "core/json/stored_json.hpp"

// The executable links no Python. A command that needs one starts again in a Python process, which loads the
// harness as a shared library and answers it through two functions: see src/python/latticebench/host.py.
namespace lb::python {

// Both give a JSON object that lasts until the next call.
struct Callbacks {
  const char* (*ask)(const char* request) = nullptr;
  // Apart, since a timed launch cannot afford JSON: it gives null unless it failed.
  const char* (*step)(int64_t object, int step, const lb_call* call) = nullptr;
};

void attach(Callbacks callbacks);
// Returns if a Python is attached, and otherwise replaces this process. Throws InputError if it cannot.
void enter();

// An exception in Python is an InputError if it is the user's mistake, OutOfMemory, or else a VariantFailure.
JsonNode ask(const char* verb, Json arguments);
// As ask(), for what may compile or tune for minutes.
JsonNode ask_patiently(const char* verb, Json arguments);
// Hears when ask_patiently() begins and ends.
void on_compiling(std::function<void(bool now)> listener);

// Keeps alive what a reply's "object" names.
class Object {
 public:
  explicit Object(const JsonNode& reply);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object();

  int64_t number() const { return number_; }
  void step(int step, const lb_call& call) const;

 private:
  int64_t number_;
  std::string farewell_;  // made beforehand, so that the destructor cannot fail
};

}  // namespace lb::python
