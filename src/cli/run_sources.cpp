#include "cli/run_sources.hpp"

#include <algorithm>
#include <iostream>

#include "core/text.hpp"
#include "report/table.hpp"

namespace lb::cli {

void print_note(const std::string& note) { std::cerr << report::printable(note) << '\n'; }

std::string cloud_files_text(const Sweep& sweep, const std::vector<run::Batch>& batches) {
  constexpr size_t kMostFilesNamed = 8;
  std::string lines;
  for (const std::string& cloud : run::clouds_of(batches)) {
    const std::vector<std::filesystem::path>& files = sweep.clouds.at(cloud).files;
    if (files.empty()) continue;
    std::vector<std::string> names(std::min(files.size(), kMostFilesNamed));
    for (size_t i = 0; i < names.size(); ++i) names[i] = files[i].filename();
    const std::string rest =
        files.size() > names.size() ? text(" and {} more", files.size() - names.size()) : "";
    lines += report::printable(text("The cloud {} is read from {}{}", cloud, join(names, ", "), rest)) + '\n';
  }
  return lines;
}

}  // namespace lb::cli
