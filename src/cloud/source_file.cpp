#include "cloud/source_file.hpp"

#include "cloud/format/mapped_file.hpp"
#include "core/digest.hpp"
#include "core/files.hpp"

namespace lb {

SourceFile source_file(const std::filesystem::path& path) {
  Digest digest;
  blaming(path, [&] { digest.add(format::MappedFile(path).bytes()); });
  return {path.filename(), digest.hex()};
}

}  // namespace lb
