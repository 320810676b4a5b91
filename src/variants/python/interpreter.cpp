#include "variants/python/interpreter.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <latticebench/device.hpp>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/build_info.hpp"
#include "core/error.hpp"
#include "core/installation.hpp"
#include "core/text.hpp"

namespace lb::python {
namespace {

// The executable's own package takes the place of the working folder on the path. A wheel has none there,
// and its package is found as any other.
constexpr const char* kBootstrap =
    "import sys; sys.path[:1] = [sys.argv.pop(1)] + sys.path[:1] * (sys.path[0] != ''); "
    "from latticebench.host import main; main()";

struct Link {
  Callbacks callbacks;
  std::function<void(bool)> listener = [](bool /*now*/) {};
};

Link& the_link() {
  static Link link;
  return link;
}

std::string interpreter() {
  if (const char* named = std::getenv("LATTICEBENCH_PYTHON"); named != nullptr && *named != 0) return named;
  std::error_code ignored;
  if (std::filesystem::exists(share_folder() / "python", ignored)) return "python3";
  // pip puts the executable beside its environment's interpreter.
  const std::string beside = std::filesystem::path(own_binary()).replace_filename("python3");
  return access(beside.c_str(), X_OK) == 0 ? beside : "python3";
}

JsonNode reply_of(const char* answer) {
  JsonNode reply = JsonNode::parse(answer, "Python's reply");
  if (const auto cause = reply.find("refused")) throw InputError(cause->string());
  if (const auto cause = reply.find("out_of_memory")) throw latticebench::OutOfMemory(cause->string());
  if (const auto cause = reply.find("failed")) throw VariantFailure(cause->string());
  return reply;
}

std::string request_of(const char* verb, Json arguments) {
  return json_line({{"verb", verb}, {"arguments", std::move(arguments)}});
}

}  // namespace

void attach(Callbacks callbacks) { the_link().callbacks = callbacks; }

void enter() {
  if (the_link().callbacks.ask != nullptr) return;
  std::vector<std::string> words{interpreter(), "-c",          kBootstrap, share_folder() / "python",
                                 own_binary(),  version_text()};
  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) words.push_back(word);
  command_line.close();
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments.front(), arguments.data());
  throw InputError(
      text("cannot start {}: {}. Python plug-ins and peers need Python; LATTICEBENCH_PYTHON names one",
           words.front(), std::strerror(errno)));
}

JsonNode ask(const char* verb, Json arguments) {
  return reply_of(the_link().callbacks.ask(request_of(verb, std::move(arguments)).c_str()));
}

JsonNode ask_patiently(const char* verb, Json arguments) {
  the_link().listener(true);
  const std::string answer = the_link().callbacks.ask(request_of(verb, std::move(arguments)).c_str());
  the_link().listener(false);
  return reply_of(answer.c_str());
}

void on_compiling(std::function<void(bool now)> listener) { the_link().listener = std::move(listener); }

Object::Object(const JsonNode& reply)
    : number_(reply.at("object").integer(0, std::numeric_limits<int64_t>::max())),
      farewell_(request_of("drop", {{"number", number_}})) {}

Object::~Object() { the_link().callbacks.ask(farewell_.c_str()); }

void Object::step(int step, const lb_call& call) const {
  if (const char* failure = the_link().callbacks.step(number_, step, &call)) reply_of(failure);
}

}  // namespace lb::python
