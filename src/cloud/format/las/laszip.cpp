#include "cloud/format/las/laszip.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "cloud/format/records.hpp"
#include "cloud/format/scan.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

std::vector<std::string> laszip_candidates() {
  if (const char* chosen = std::getenv("LATTICEBENCH_LASZIP")) return {chosen};
  std::vector<std::string> names{"liblaszip.so.8", "liblaszip.so"};
  if (const char* prefix = std::getenv("CONDA_PREFIX")) names.push_back(text("{}/lib/liblaszip.so", prefix));
#ifdef LB_LASZIP_PATH
  names.emplace_back(LB_LASZIP_PATH);
#endif
  return names;
}

// The library stays loaded.
void* load_laszip() {
  const std::vector<std::string> names = laszip_candidates();
  for (const std::string& name : names) {
    if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw InputError(
      text("LAZ needs the LASzip library, and {} cannot be loaded. Install LASzip (LATTICEBENCH_LASZIP may "
           "name its liblaszip.so), or convert the file: laszip -i in.laz -o out.las, or pdal translate "
           "in.laz out.las",
           names.front()));
}

// A reader of LASzip's C interface, whose functions all return 0 for success.
class LaszipReader {
 public:
  LaszipReader() : library_(load_laszip()) { check(function<void**>("laszip_create")(&handle_)); }
  LaszipReader(const LaszipReader&) = delete;
  LaszipReader& operator=(const LaszipReader&) = delete;
  ~LaszipReader() {
    close_(handle_);
    destroy_(handle_);
  }

  void open(const std::filesystem::path& path) {
    int compressed = 0;
    check(function<void*, const char*, int*>("laszip_open_reader")(handle_, path.c_str(), &compressed));
    check(function<void*, int32_t**>("laszip_get_point_pointer")(handle_, &point_));
  }

  Point next() {
    check(read_(handle_));
    return current();
  }

  std::optional<Point> next_if_any() { return read_(handle_) == 0 ? std::optional(current()) : std::nullopt; }

 private:
  Point current() const {
    return {static_cast<double>(point_[0]), static_cast<double>(point_[1]), static_cast<double>(point_[2])};
  }

  template <class... Arguments>
  using Function = int (*)(Arguments...);

  template <class... Arguments>
  Function<Arguments...> function(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr) throw InputError(text("the LASzip library lacks {}; version 3 is needed", name));
    return reinterpret_cast<Function<Arguments...>>(address);
  }

  void check(int status) const {
    if (status == 0) return;
    char* cause = nullptr;
    function<void*, char**>("laszip_get_error")(handle_, &cause);
    throw InputError(
        text("the file is cut off or damaged; LASzip says {}", excerpt(cause != nullptr ? cause : "")));
  }

  void* library_;
  Function<void*> read_ = function<void*>("laszip_read_point");
  Function<void*> close_ = function<void*>("laszip_close_reader");
  Function<void*> destroy_ = function<void*>("laszip_destroy");
  void* handle_ = nullptr;
  int32_t* point_ = nullptr;  // laszip_point begins with X, Y and Z
};

}  // namespace

LazIntegers read_laz_integers(const std::filesystem::path& path, int64_t count) {
  check_point_count(count);
  const auto reader = std::make_shared<LaszipReader>();
  reader->open(path);
  // The count is only a promise, so memory grows with the points that really come.
  std::vector<Point> points;
  while (std::ssize(points) < count) points.push_back(reader->next());
  return {std::move(points), [reader] { return reader->next_if_any(); }};
}

}  // namespace lb::format
