#include "report/provenance.hpp"

#include "core/text.hpp"

namespace lb::report {

std::string labels_text(const Environment& environment) {
  std::vector<std::string> parts;
  parts.reserve(environment.labels.size());
  for (const auto& [key, value] : environment.labels) parts.push_back(text("{}={}", key, value));
  return join(parts, ", ");
}

std::string files_text(const std::vector<SourceFile>& files) {
  std::vector<std::string> parts;
  parts.reserve(files.size());
  for (const SourceFile& file : files) parts.push_back(text("{} ({})", file.name, file.digest));
  return join(parts, ", ");
}

std::string tuning_text(const Environment& environment) {
  return environment.tuning ? files_text({*environment.tuning}) : "";
}

std::string setup_text(const Environment& environment) {
  std::vector<std::string> parts;
  if (!environment.labels.empty()) parts.push_back(labels_text(environment));
  if (!environment.plugins.empty()) parts.push_back("plug-ins " + files_text(environment.plugins));
  if (environment.tuning) parts.push_back("tuning table " + tuning_text(environment));
  return join(parts, "; ");
}

std::vector<SourceFile> files_of_cloud(const ResultFile& file, const std::string& cloud) {
  const auto summary = file.clouds.find(cloud);
  return summary == file.clouds.end() ? std::vector<SourceFile>() : summary->second.files;
}

std::string cloud_title(const ResultFile& file, const std::string& cloud) {
  const std::vector<SourceFile> files = files_of_cloud(file, cloud);
  if (files.empty()) return cloud;
  return text("{} ({}{})", cloud, files[0].name,
              files.size() > 1 ? text(" and {} more", files.size() - 1) : "");
}

std::string provenance_sentence(const ResultFile& file) {
  constexpr size_t kMostClouds = 4;
  std::vector<std::string> clouds;
  for (const auto& [name, cloud] : file.clouds) {
    if (!cloud.files.empty()) clouds.push_back(cloud_title(file, name));
  }
  if (const size_t count = clouds.size(); count > kMostClouds) {
    clouds.resize(kMostClouds);
    clouds.back() = text("and {} more from files", count - kMostClouds + 1);
  }
  std::vector<std::string> parts{setup_text(file.environment)};
  if (!clouds.empty()) parts.push_back("on " + join(clouds, ", "));
  std::erase(parts, "");
  return join(parts, "; ");
}

}  // namespace lb::report
