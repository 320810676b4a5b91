#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"

// What was measured, in words. Each is empty if there is nothing to tell, and none is escaped yet.
namespace lb::report {

// "branch=main, commit=1f2e"
std::string labels_text(const Environment& environment);
// "mine.so (9c1e...), theirs.so (77b0...)", with whole digests.
std::string files_text(const std::vector<SourceFile>& files);
std::string tuning_text(const Environment& environment);
// The labels, the plug-ins and the tuning table.
std::string setup_text(const Environment& environment);

// None for a cloud that was generated, or that the file does not describe.
std::vector<SourceFile> files_of_cloud(const ResultFile& file, const std::string& cloud);
// "street (000000.bin and 3 more)", or the name alone for a generated cloud.
std::string cloud_title(const ResultFile& file, const std::string& cloud);
// The setup, and the clouds that came from files.
std::string provenance_sentence(const ResultFile& file);

}  // namespace lb::report
