#pragma once

#include <filesystem>
#include <unordered_map>

#include "history/run.hpp"
#include "history/skeleton.hpp"

namespace lb::history {

// Reads result files as read_result_file does, but much faster when they resemble each other. For one thread.
class RunReader {
 public:
  // Throws the InputError that read_result_file throws.
  Run read(const std::filesystem::path& path);
  // Also throws for some valid files, such as those with comments, and its messages are not for users.
  Run read_plain(const std::string& bytes);

 private:
  struct Known {
    Result result;
    std::shared_ptr<const Subject> subject;
  };
  Reading reading_from(const Skeleton& skeleton);

  std::unordered_map<std::string, Known> known_;  // by skeleton
};

}  // namespace lb::history
