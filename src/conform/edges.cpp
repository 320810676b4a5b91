#include "conform/edges.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace lb::conform {
namespace {

constexpr std::string_view kRowsPrefix = "rows-";

// Only the clouds that say so have negative coordinates, several batch items or unsorted rows.
const Json& named_clouds() {
  static const Json clouds = Json::parse(R"({
    "ball": {"generate": "shell", "resolution": 7},
    "other": {"generate": "uniform", "size": 150, "seed": 1, "offset": [6, 6, 6]},
    "solid": {"generate": "blocks", "size": 600, "offset": [64, 64, 64]},
    "isolated": {"generate": "isolated", "size": 70, "offset": [64, 64, 64]},
    "line": {"generate": "line", "size": 70, "offset": [64, 64, 64]},
    "shuffled": {"generate": "shell", "resolution": 7, "order": "shuffled"},
    "negative": {"generate": "shell", "resolution": 7, "offset": [-3, -12, -4]},
    "distant": {"generate": "shell", "resolution": 7, "offset": [500000000, -500000000, 65533]},
    "far-apart": {"coords": [[0, -500000000, 0, 5], [0, -499999999, 0, 5], [0, 0, 0, 0], [0, 0, -1, 0],
                             [0, 0, 1024, 1], [0, 0, 65536, 1], [0, 0, 2097152, 1], [0, 0, 0, 1048577],
                             [0, 500000000, 500000000, -500000000]]},
    "batch": {"generate": "uniform", "size": [90, 90, 7], "offset": [64, 64, 64]},
    "empty-items": {"generate": "uniform", "size": [0, 90, 0, 0, 1, 40, 0], "offset": [64, 64, 64]},
    "only-empty-items": {"generate": "uniform", "size": [0, 0, 0]},
    "many-items": {"coords": [[0, 0, 0, 0], [0, 0, 0, 1], [256, 0, 1, 0], [256, 0, 1, 1], [512, 1, 0, 0],
                              [1024, 0, 0, 1], [1024, 1, 1, 1]]},
    "mixed": {"generate": "uniform", "size": [130, 0, 77], "order": "shuffled"}
  })");
  return clouds;
}

// A leading * marks a key edge.
void add_edges(std::vector<Edge>& list, const std::string& key, const std::vector<std::string>& values,
               const std::string& thrift = "") {
  for (const std::string& value : values) {
    const bool is_key = value.starts_with('*');
    const std::string words = key + value.substr(is_key ? 1 : 0);
    const bool is_of_rows = words.starts_with("cloud=") && words.find(' ') == std::string::npos;
    list.push_back({words, Recipe(words), Recipe(thrift), is_key, is_of_rows});
  }
}

void add_row_edges(std::vector<Edge>& list) {
  add_edges(list, "cloud=rows-", {"*0", "*1", "2",   "7",   "15",   "16",  "17",  "31",  "32",  "33",  "63",
                                  "64", "65", "127", "128", "*129", "255", "256", "257", "513", "1025"});
  add_edges(list, "cloud=rows-", {"4097", "*65537"}, "channels=16");
  // Past 65,536 rows after a stride as well, and a multiple of every tile.
  add_edges(list, "cloud=rows-", {"102400"}, "channels=8");
  add_edges(list, "cloud=",
            {"ball", "solid", "isolated", "line", "shuffled", "*negative", "distant", "far-apart", "batch",
             "*empty-items", "only-empty-items", "many-items"});
}

void add_width_edges(std::vector<Edge>& list) {
  add_edges(list, "channels=",
            {"*1", "2", "3", "4->32", "5->7", "8", "16", "17->15", "24->40", "31->33", "*33", "48", "32->1"});
  add_edges(list, "channels=",
            {"63->65", "64", "65", "32->64", "72->24", "96", "127->9", "128", "129", "64->128", "192->64",
             "255->3", "256", "*257", "7->259", "264->8", "8->264", "320->64", "64->320"},
            "cloud=rows-65");
  add_edges(list, "groups=", {"2", "4 channels=64->128", "3 channels=9->15", "*depthwise"});
  add_edges(list, "groups=depthwise channels=", {"7", "64", "257"});
}

void add_window_edges(std::vector<Edge>& list) {
  add_edges(list, "stride=1 kernel=", {"1", "3", "2", "3x3x1", "1x1x3", "1x3x5", "11x3x1"});
  add_edges(list, "kernel=", {"4", "*5", "7"}, "cloud=rows-65 channels=16");
  add_edges(
      list, "stride=",
      {"2", "3", "1x2x3", "2 kernel=1", "*2 kernel=2", "2 kernel=3", "3 kernel=2", "2x2x1 kernel=2x2x1"});
  add_edges(list, "",
            {"*dilation=2", "dilation=1x2x3", "dilation=2 stride=2", "padding=0", "padding=2 stride=2"});
  add_edges(list, "support=",
            {"submanifold stride=1", "cover", "cover stride=2 extent=6x5x7", "floor stride=2",
             "inverse stride=2", "generate stride=2", "generate stride=2 extent=3", "target target=other",
             "target target=other stride=2", "target target=rows-0"});
}

void add_epilogue_edges(std::vector<Edge>& list) {
  for (int set = 1; set < 8; ++set) {
    add_edges(list, "",
              {text("{}bias={} activation={} normalized={}", set == 3 ? "*" : "", (set & 1) != 0,
                    (set & 2) != 0 ? "relu" : "none", (set & 4) != 0)});
  }
  add_edges(list, "weights=", {"int8", "int4", "int4 channels=33->7", "int8 bias=true activation=relu"});
  add_edges(list,
            "weights=", {"int4 weight_group=64 channels=128->64", "int8 weight_group=128 channels=256->64"},
            "cloud=rows-65");
  add_edges(list, "", {"layout=reversed", "layout=pairs", "reduce=sum", "interpolation=nearest"});
}

// A kernel's fast path and its fallback have separate tails, and an epilogue has its own loops.
void add_meetings(std::vector<Edge>& list) {
  for (const char* other : {"channels=64", "channels=5->7", "bias=true activation=relu", "stride=2 kernel=2",
                            "layout=pairs", "layout=reversed", "reduce=sum", "interpolation=nearest"}) {
    add_edges(list, text("{} cloud=", other), {"rows-0", "rows-1", "rows-129", "mixed"});
  }
  add_edges(list, "",
            {"bias=true activation=relu channels=33", "bias=true activation=relu stride=2",
             "bias=true support=target cloud=rows-0 target=ball", "support=target cloud=rows-0 target=ball",
             "cloud=negative stride=3", "cloud=negative stride=2 support=floor", "cloud=negative dilation=2",
             "cloud=far-apart stride=2", "cloud=mixed kernel=5 channels=5->7"});
}

// A scale and a shift go by channel and a residual by row too, so each has tails of its own to get wrong.
void add_later_step_edges(std::vector<Edge>& list) {
  add_edges(list, "",
            {"scale_shift=true", "scale_shift=true bias=true", "scale_shift=true activation=relu",
             "*scale_shift=true residual=true bias=true activation=relu",
             "scale_shift=true residual=true normalized=true", "scale_shift=true residual=true weights=int8",
             "residual=true", "residual=true activation=relu"});
  for (const char* step : {"scale_shift=true ", "residual=true "}) {
    add_edges(list, step,
              {"channels=5->7", "channels=64->129", "groups=4", "groups=depthwise", "kernel=1 stride=1",
               "kernel=2 stride=2", "cloud=rows-0", "cloud=rows-129", "cloud=mixed",
               "support=target cloud=rows-0 target=ball"});
  }
}

std::vector<Recipe> recipes_of(const std::string& key, const std::vector<std::string>& values) {
  std::vector<Recipe> recipes;
  recipes.reserve(values.size());
  for (const std::string& value : values) recipes.emplace_back(key + value);
  return recipes;
}

}  // namespace

const std::vector<Edge>& edges() {
  static const std::vector<Edge> all = [] {
    std::vector<Edge> list;
    for (const auto add : {add_row_edges, add_width_edges, add_window_edges, add_epilogue_edges, add_meetings,
                           add_later_step_edges})
      add(list);
    return list;
  }();
  return all;
}

Recipe usual_shape(Op op) {
  return Recipe(bare_layer(op).is_transposed() ? "cloud=ball kernel=2 stride=2" : "cloud=ball");
}

const std::vector<std::vector<Recipe>>& departures() {
  static const std::vector<std::vector<Recipe>> axes{
      recipes_of("channels=", {"64", "16", "128", "8", "4->32", "96", "256", "32->64", "64->128", "512"}),
      recipes_of("",
                 {"kernel=3 stride=1", "kernel=1 stride=1", "kernel=2 stride=2", "kernel=3 stride=2",
                  "kernel=5 stride=1", "kernel=3 stride=1 support=submanifold", "stride=2 support=generate"}),
      recipes_of("", {"groups=depthwise", "groups=4", "weights=int8", "weights=int4"}),
      recipes_of("", {"bias=true", "bias=true activation=relu", "scale_shift=true activation=relu",
                      "scale_shift=true residual=true activation=relu"}),
      recipes_of("cloud=", {"rows-1024"})};
  return axes;
}

Json cloud_json(const std::string& name) {
  if (!name.starts_with(kRowsPrefix)) return named_clouds().at(name);
  return {{"generate", "uniform"},
          {"size", std::stoi(name.substr(kRowsPrefix.size()))},
          {"offset", {64, 64, 64}}};
}

int cloud_rank(const std::string& name) {
  if (name.starts_with(kRowsPrefix)) return 2 + std::stoi(name.substr(kRowsPrefix.size()));
  return name == "ball" ? 0 : 1;
}

}  // namespace lb::conform
