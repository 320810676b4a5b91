#include "variants/extensions.hpp"

#include <algorithm>

#include "variants/plugin/library.hpp"
#include "variants/python/interpreter.hpp"
#include "variants/python/variants.hpp"

namespace lb {
namespace {

bool is_python_file(const std::string& path) { return path.ends_with(".py"); }

}  // namespace

bool Extensions::need_python() const {
  return !peers.empty() || std::ranges::any_of(plugins, is_python_file);
}

void Extensions::enter_python_if_needed() const {
  if (need_python()) python::enter();
}

void Extensions::add_to(VariantList& list) const {
  enter_python_if_needed();
  for (const std::string& path : plugins)
    (is_python_file(path) ? python::add_file_variants : plugin::add_library_variants)(path, list);
  if (!peers.empty()) python::add_peer_variants(peers, list);
}

}  // namespace lb
