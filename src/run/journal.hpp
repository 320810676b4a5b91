#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/json/stored_json.hpp"
#include "core/result.hpp"
#include "core/stopwatch.hpp"
#include "worker/channel.hpp"

namespace lb::run {

// What a resumed run must have in common with the first, by a name that completes "another ...".
using RunIdentity = std::map<std::string, std::string>;

// A run's finished results, one JSON line each, written as they come. It is locked while it is open.
// Every failure is an InputError.
class Journal {
 public:
  // Without `resume` an earlier journal is set aside under a name of its own. With it, one of another
  // identity is refused and left as it is.
  Journal(std::filesystem::path path, const RunIdentity& identity, bool resume);

  // What was there at the start.
  bool found_earlier() const { return found_earlier_; }
  // Tells the user where the earlier journal went. Empty if none was set aside.
  const std::string& set_aside_note() const { return set_aside_note_; }
  // Without those of workers that were killed, which is no variant's fault.
  const std::vector<Result>& earlier_results() const { return earlier_results_; }
  const Environment& earlier_ceilings() const { return earlier_ceilings_; }

  void add(const Result& result);
  void add_ceilings(const Environment& environment);
  // Once the result file is whole.
  void remove();

 private:
  void read_earlier(const std::string& lines, const RunIdentity& identity);
  void append(const Json& entry);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  worker::Descriptor file_;
  bool found_earlier_ = false;
  std::string set_aside_note_;
  std::vector<Result> earlier_results_;
  Environment earlier_ceilings_;
  Stopwatch since_flush_;
};

std::filesystem::path journal_path(const std::string& result_file);

}  // namespace lb::run
