#include "run/machine_names.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <filesystem>

#include "worker/process.hpp"

namespace lb::run {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kPathEnds = " \t\r\n'\"`:;,()[]<>{}|";

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }
bool is_among(char letter, std::string_view letters) { return letters.find(letter) != kNowhere; }

bool is_on_disk(std::string_view path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// Whether the slash at `at` starts a path, unlike those of an id, a fraction or a relative path.
bool starts_path(std::string_view message, size_t at) {
  const std::string_view rest = message.substr(at);
  const std::string_view word = rest.substr(0, rest.find_first_of(kPathEnds));
  const size_t first = word.find_first_not_of('/');
  if (first == kNowhere) return false;
  const size_t second = word.find('/', first);
  if (at == 0 || is_among(message[at - 1], " \t\r\n'\"`:;,([<{|="))
    return second != kNowhere || std::isdigit(static_cast<unsigned char>(word[first])) == 0;
  // As after -I, an escape sequence or a curly quote.
  return second != kNowhere && second + 1 < word.size() &&
         is_on_disk(word.substr(0, word.find('/', second + 1)));
}

// A folder's name may hold any of kPathEnds. The disk tells, or else the quotes around the path.
size_t end_of_path(std::string_view message, size_t start) {
  size_t folder_end = start;
  for (size_t slash = start; slash != kNowhere && is_on_disk(message.substr(start, slash + 1 - start));
       slash = message.find('/', slash + 1)) {
    folder_end = slash;
  }
  const bool is_quoted = start > 0 && is_among(message[start - 1], "'\"");
  const size_t quote = is_quoted ? message.find(message[start - 1], folder_end) : kNowhere;
  return std::min(quote != kNowhere ? quote : message.find_first_of(kPathEnds, folder_end), message.size());
}

std::string without_folders(std::string_view message) {
  std::string kept;
  for (size_t at = 0; at < message.size();) {
    if (message.substr(at).starts_with("://") && !message.substr(at).starts_with(":///")) {
      kept += "://...";
      at = message.find_first_of(" \t\r\n'\"`)>", at);
    } else if (message[at] == '/' && starts_path(message, at)) {
      std::string_view path = message.substr(at, end_of_path(message, at) - at);
      at += path.size();
      path = path.substr(0, path.find_last_not_of('/') + 1);
      kept += path.substr(path.rfind('/') + 1);
    } else {
      kept += message[at++];
    }
  }
  return kept;
}

// Past the domain that follows a host's name, if any.
size_t end_of_domain(std::string_view message, size_t at) {
  while (at + 1 < message.size() && message[at] == '.' && is_alphanumeric(message[at + 1])) {
    for (++at; at < message.size() && (is_alphanumeric(message[at]) || message[at] == '-');) ++at;
  }
  return at;
}

}  // namespace

std::string without_machine_names(std::string_view message, std::string_view host) {
  constexpr std::string_view kStandIn = "<host>";
  std::string kept = without_folders(message);
  const std::string_view name = host.substr(0, host.find('.'));
  for (size_t at = 0; !name.empty() && (at = kept.find(name, at)) != kNowhere;) {
    const size_t end = at + name.size();
    const bool is_word = (at == 0 || !is_alphanumeric(kept[at - 1])) && !is_alphanumeric(kept[end]);
    if (is_word) kept.replace(at, end_of_domain(kept, end) - at, kStandIn);
    at += is_word ? kStandIn.size() : 1;
  }
  return kept;
}

std::string without_machine_names(std::string_view message) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return without_machine_names(message, host.data());
}

void drop_machine_names(Result& result) {
  // These reasons are read back, and must survive a host that is named "worker".
  if (worker::was_killed(result) || result.status == Status::unchecked) return;
  result.reason = without_machine_names(result.reason);
}

}  // namespace lb::run
