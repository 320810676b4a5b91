#include "sweep/layer_file.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"
#include "sweep/cloud_keys.hpp"
#include "sweep/layer_keys.hpp"

namespace lb {
namespace {

constexpr int kLayerFileVersion = 1;

void take_channels(const JsonNode& root, const LayerHints& hints, Layer& layer) {
  const std::optional<JsonNode> typed = root.find("channels");
  if (!typed) layer.channels_in = layer.channels_out = std::max(layer.groups, 1);
  const int in = hints.channels_in.value_or(layer.channels_in);
  const int out = hints.channels_out.value_or(typed ? layer.channels_out : in);
  if (typed && layer.op != Op::map && (in != layer.channels_in || out != layer.channels_out)) {
    typed->fail(text("the arrays have {}->{} channels", in, out));
  }
  if (std::min(in, out) < 1 || std::max(in, out) > limits::kChannels) {
    root.fail(text("the arrays have {}->{} channels; a layer takes from 1 to the limit of {}", in, out,
                   limits::kChannels));
  }
  layer.channels_in = in;
  layer.channels_out = out;
}

class KeyLines {
 public:
  void raw(const char* key, const std::string& value) { lines_.push_back(text("  \"{}\": {}", key, value)); }
  void word(const char* key, const std::string& value) { raw(key, quoted_word(value)); }
  void axes(const char* key, const Axes& value) {
    const std::string typed = axes_text(value);
    raw(key, typed.find('x') == std::string::npos ? typed : quoted_word(typed));
  }
  void point(const char* key, const Point& value) {
    raw(key, text("[{}, {}, {}]", value[0], value[1], value[2]));
  }
  std::string object() const { return "{\n" + join(lines_, ",\n") + "\n}\n"; }

 private:
  std::vector<std::string> lines_;
};

void write_map_keys(const Layer& layer, KeyLines& keys) {
  keys.axes("kernel", layer.window.kernel);
  keys.axes("stride", layer.window.stride);
  keys.axes("padding", layer.window.padding);
  keys.axes("dilation", layer.window.dilation);
  if (layer.window.extent) keys.axes("extent", *layer.window.extent);
  keys.word("support", name_of(layer.support));
}

void write_conv_keys(const Layer& layer, KeyLines& keys) {
  keys.raw("groups", std::to_string(layer.groups));
  keys.raw("bias", text("{}", layer.bias));
  keys.raw("normalized", text("{}", layer.normalized));
  if (layer.scale_shift) keys.raw("scale_shift", "true");
  if (layer.residual) keys.raw("residual", "true");
  keys.word("activation", name_of(activation_of(layer)));
  if (layer.weights == Quantisation::none) return;
  keys.word("weights", name_of(layer.weights));
  keys.raw("weight_group", std::to_string(layer.weight_group));
}

}  // namespace

LayerFile load_layer_file(const std::filesystem::path& path, const LayerHints& hints) {
  const JsonNode root = JsonNode::load(path);
  check_version(root, kLayerFileVersion);
  root.allow_keys(layer_key_names({"version", "description", "voxel", "origin", "batches", "fields"}));
  LayerDraft start;
  start.layer.bias = hints.bias;
  start.layer.scale_shift = hints.scale_shift;
  start.layer.residual = hints.residual;
  start.has_target = hints.target;
  LayerFile file;
  file.layer =
      parse_single_layer(root, start, [&](LayerDraft& draft) { take_channels(root, hints, draft.layer); });
  if (const auto voxel = root.find("voxel")) file.voxel = parse_voxel(*voxel);
  if (const auto origin = root.find("origin")) file.origin = parse_point(*origin);
  if (const auto batches = root.find("batches")) file.batches = batches->integer(1, limits::kBatches);
  if (const auto fields = root.find("fields")) {
    file.fields = parse_fields(*fields);
    if (file.fields->least_columns() > 4) fields->fail("rows have at most four columns");
  }
  return file;
}

std::string layer_file_text(const LayerFile& file) {
  const Layer& layer = file.layer;
  KeyLines keys;
  keys.raw("version", std::to_string(kLayerFileVersion));
  keys.word("op", name_of(layer.op));
  keys.word("pass", name_of(layer.pass));
  keys.word("dtype", name_of(layer.dtype));
  keys.word("channels", text("{}->{}", layer.channels_in, layer.channels_out));
  if (layer.has_kernel_map()) write_map_keys(layer, keys);
  if (layer.is_conv()) write_conv_keys(layer, keys);
  if (layer.op == Op::map) keys.word("layout", name_of(layer.layout));
  if (layer.op == Op::voxelize) keys.word("reduce", name_of(layer.reduce));
  if (layer.op == Op::devoxelize) keys.word("interpolation", name_of(layer.interpolation));
  if (file.voxel) keys.point("voxel", *file.voxel);
  if (file.origin != Point{}) keys.point("origin", file.origin);
  if (file.batches) keys.raw("batches", std::to_string(*file.batches));
  return keys.object();
}

}  // namespace lb
