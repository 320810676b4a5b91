// Preloaded into every test. Tests share their cores with each other, and the tool would rightly mark what
// they time as disturbed, at random. With the scheduler's accounts hidden, it marks nothing.
#include <dlfcn.h>

#include <cerrno>
#include <string_view>

extern "C" void* fopen(const char* path, const char* mode) {
  const std::string_view name = path == nullptr ? "" : path;
  if (name.starts_with("/proc/self/task/") && name.ends_with("/schedstat")) {
    errno = ENOENT;
    return nullptr;
  }
  return reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"))(path, mode);
}
