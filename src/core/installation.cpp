#include "core/installation.hpp"

namespace lb {
namespace {

constexpr const char* kRunningImage = "/proc/self/exe";

std::string& represented_binary() {
  static std::string path;
  return path;
}

}  // namespace

const std::string& own_binary() {
  static const std::string running = std::filesystem::read_symlink(kRunningImage);
  return represented_binary().empty() ? running : represented_binary();
}

const char* own_image() {
  return represented_binary().empty() ? kRunningImage : represented_binary().c_str();
}

void stand_in_for(const std::string& binary) { represented_binary() = binary; }

std::filesystem::path share_folder() {
  std::error_code ignored;
  const std::filesystem::path program_folder = std::filesystem::path(own_binary()).parent_path();
  const std::filesystem::path beside = program_folder / "share/latticebench";
  return std::filesystem::exists(beside, ignored) ? beside
                                                  : program_folder.parent_path() / "share/latticebench";
}

}  // namespace lb
