#include "report/formats.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/random.hpp"
#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/html/log_axis.hpp"
#include "report/html/palette.hpp"
#include "samples.hpp"
#include "support/catch.hpp"

using namespace lb;
using namespace lb::report;
using namespace lb::test;

namespace {

Result ended(const std::string& case_id, const std::string& variant, Status status) {
  Result result = timed(case_id, variant, 1);
  result.status = status;
  result.reason = "because";
  return result;
}

Runs runs_of(const std::vector<std::vector<Result>>& files) {
  Runs runs;
  for (size_t i = 0; i < files.size(); ++i) add_file(runs, text("{}.json", i), {.results = files[i]});
  return runs;
}

// Two runs with something for every picture, and `name` wherever a user's text can stand.
Runs named_everywhere(const std::string& name) {
  ResultFile file;
  Environment& environment = file.environment;
  environment.device.name = environment.device.driver = environment.toolkit = name;
  environment.commit = environment.date = name;
  environment.copy_bytes_per_s = 2e12;
  environment.matrix_flop_per_s["fp32"] = 5e13;
  environment.labels = {{name, name}};
  environment.plugins = {{name, name}};
  environment.tuning = {name, name};
  file.clouds[name] = {3, 1, {0, 1, 2}, {"0990", name}, {{name, name}}};
  file.results = {timed(name + "a/forward", name, 10),
                  timed(name + "a/forward", name + "2", 15),
                  timed(name + "b/forward", name, 20, 2000),
                  timed(name + "c/forward", name, 30),
                  ended(name + "a/forward", name + "3", Status::crashed),
                  ended(name + "d/forward", name, Status::unsupported)};
  file.results[3].layer.channels_in = 64;
  file.results[1].peer = name;
  file.results[4].disturbed = true;
  for (Result& result : file.results) {
    result.cloud = result.network = result.layer_name = result.config = result.reason = name;
  }
  file.networks = {
      {name, name, name, Dtype::fp32, {file.results[0].id, file.results[0].id}, {{name, 5}}, 20, 5, 24}};
  return {{name, file}, {name, file}};
}

// Fields are only ever quoted as a whole, so an odd count of quotes means "inside one".
std::vector<std::vector<std::string>> parse_csv(const std::string& table) {
  std::vector<std::vector<std::string>> rows{{""}};
  bool quoted = false;
  for (size_t at = 0; at + 1 < table.size(); ++at) {
    if (table[at] == '"' && (!quoted || table[at + 1] != '"')) {
      quoted = !quoted;
    } else if (!quoted && table[at] == ',') {
      rows.back().emplace_back();
    } else if (!quoted && table[at] == '\n') {
      rows.push_back({""});
    } else {
      rows.back().back() += table[at];
      at += table[at] == '"' ? 1 : 0;
    }
  }
  return rows;
}

std::string csv_value(const std::vector<std::vector<std::string>>& rows, size_t row,
                      const std::string& column) {
  return rows.at(row).at(std::ranges::find(rows[0], column) - rows[0].begin());
}

}  // namespace

TEST_CASE("each format writes awkward text as text") {
  CHECK(xml_text("<a href=\"x\">'&\n") == "&lt;a href=&quot;x&quot;&gt;&#39;&amp;&#10;");
  CHECK(xml_text("\x1B[0m \xEF\xBF\xBF \u00E9") == "\uFFFD[0m \uFFFD \u00E9");
  CHECK(markdown_text("a|b <i> *c* `d` [e](f) \\\n") == "a\\|b &lt;i&gt; \\*c\\* \\`d\\` \\[e\\](f) \\\\ ");
  CHECK(markdown_text("max_pool/_x_") == "max_pool/\\_x\\_");
  CHECK(markdown_text("@me #1 www.a http://b") == "@<!---->me \\#<!---->1 www\\.a http\\://b");
  CHECK(csv_text("plain/id") == "plain/id");
  CHECK(csv_text("say \"a,b\"") == "\"say \"\"a,b\"\"\"");
  for (const std::string formula : {"=1+1", "+1", "-1", "@SUM(A1)", " =1"})
    CHECK(csv_text(formula) == "'" + formula);
}

TEST_CASE("no name changes the structure of a report") {
  const std::vector<std::string> pieces{"<b>", "</script>", "|",   "\"",     "'",  ",",  "=",
                                        "&",   "\n",        "\r",  "\\",     "`",  "{}", "*",
                                        ";",   "\t",        "]]>", "\u00E9", "-->"};
  const Runs plain = named_everywhere("name");
  Random random(1);
  for (size_t round = 0; round < 2 * pieces.size(); ++round) {
    std::string name = pieces[round % pieces.size()];
    for (size_t i = 0; round >= pieces.size() && i < 3; ++i) name += pieces[random.bits() % pieces.size()];
    INFO(name);
    const Runs awkward = named_everywhere(name);
    CHECK(skeleton(html_report(awkward), "<>\"'\n") == skeleton(html_report(plain), "<>\"'\n"));
    CHECK(skeleton(junit_report(awkward), "<>\"'\n") == skeleton(junit_report(plain), "<>\"'\n"));
    CHECK(skeleton(without_backslash_pairs(markdown_report(awkward)), "<>|`*[]\r\n") ==
          skeleton(markdown_report(plain), "<>|`*[]\r\n"));
    for (const auto bencher : {bencher_report, bencher_v1_report}) {
      CHECK(skeleton(without_backslash_pairs(bencher({awkward[0]})), "\"\t\r\n") ==
            skeleton(bencher({plain[0]}), "\"\t\r\n"));
    }
    const auto rows = parse_csv(csv_report(awkward));
    REQUIRE(rows.size() == 13);
    for (const auto& row : rows) {
      CHECK(row.size() == rows[0].size());
      CHECK(std::ranges::none_of(row, [](const std::string& field) { return field.starts_with('='); }));
    }
    const std::string cloud = csv_value(rows, 1, "cloud");
    CHECK((cloud == name || cloud == "'" + name));
  }
}

TEST_CASE("only a passed result wins, and the runner-up is another variant") {
  Result other_config = timed("a", "quick", 11);
  other_config.id += "/wide";
  const Runs runs = runs_of({{timed("a", "slow", 25), ended("a", "cheat", Status::wrong),
                              timed("b", "slow", 7), timed("a", "quick", 10), other_config}});
  const std::string page = markdown_report(runs);
  CHECK(contains(page, "2 cases: 4 passed, 1 wrong"));
  CHECK(contains(page, "| a | 1000 | quick |  | 10.0 |  | 100.0 | slow | 2.50× |"));
  CHECK(page.find("| a/cheat | wrong | because |") < page.find("Winners"));
  CHECK(contains(html_report(runs), R"(>1.00</td><td class=h5 title="25.0 µs ">2.50</td><td class=bad )"));
  const auto rows = parse_csv(csv_report(runs));
  CHECK(csv_value(rows, 2, "median_us").empty());
  CHECK(csv_value(rows, 3, "winner") == "1");
  CHECK(csv_value(rows, 3, "useful_flop_per_s") == "1e+11");
  CHECK(csv_value(rows, 4, "winner") == "0");
}

TEST_CASE("shards are one run, and a repeated id or another device begins the next") {
  CHECK(runs_of({{timed("a", "v", 1)}, {timed("b", "v", 1)}}).size() == 1);
  const Runs sharded =
      runs_of({{timed("a", "v", 1)}, {timed("b", "v", 1)}, {timed("a", "v", 1)}, {timed("b", "v", 1)}});
  REQUIRE(sharded.size() == 2);
  CHECK(sharded[1].name == "2.json + 3.json");
  CHECK(sharded[1].file.results.size() == 2);

  Runs runs = runs_of({{timed("a", "v", 1)}});
  add_file(runs, "other", {.environment = {.device = {.name = "another"}}, .results = {timed("b", "v", 1)}});
  CHECK(runs.size() == 2);
}

TEST_CASE("before and after compares only times of the same input") {
  const Runs runs = runs_of(
      {{timed("a", "v", 10), timed("b", "v", 10), timed("c", "v", 10), timed("d", "v", 10)},
       {timed("a", "v", 5), timed("b", "v", 80), timed("c", "v", 99, 5), ended("d", "v", Status::wrong)}});
  const std::string page = markdown_report(runs);
  CHECK(contains(page, "the geometric mean of 2 times changed by +100.0%. Left out: 2 "));
  CHECK(contains(page, "| b/v | +700.0% | 10.0 | 80.0 |\n| a/v | -50.0% | 10.0 | 5.00 |\n\n"));
  CHECK(contains(test::message_of([&] { bencher_report(runs); }), "0.json and 1.json"));
}

TEST_CASE("JUnit fails where a run does") {
  const std::string xml = junit_report(
      runs_of({{timed("a", "v", 1500), ended("a", "w", Status::wrong), ended("a", "x", Status::timeout),
                ended("a", "y", Status::out_of_memory), ended("b", "v", Status::unsupported)}}));
  CHECK(contains(xml, R"(tests="6" failures="1" errors="2" skipped="2")"));
  CHECK(contains(xml, R"(<testcase classname="a" name="v" time="0.001500000"/>)"));
  CHECK(contains(xml, R"(<failure message="wrong: because">)"));
  CHECK(contains(xml, R"(classname="b" name="any variant" time="0.000000000"><error )"));
}

TEST_CASE("an unchecked result and a failed replay do not look like passes") {
  Result unchecked = timed("a", "w", 5);
  unchecked.error.reset();
  unchecked.status = Status::unchecked;
  Runs runs = runs_of({{timed("a", "v", 10), unchecked}});
  runs[0].file.networks = {{"unet", "street", "inference"}};
  CHECK(contains(markdown_report(runs), "1 passed, 1 unchecked"));
  CHECK(contests_of(runs[0].file).at(0).winner->variant == "v");
  CHECK(contains(markdown_report(runs), "| unet on street, fp32 inference | the replay failed |"));
  CHECK(contains(junit_report(runs), R"(tests="3" failures="0" errors="1" skipped="1")"));
}

TEST_CASE("Bencher gets nanoseconds and quartiles, of passed results only") {
  CHECK(bencher_report(runs_of({{timed("a", "v", 12.5), ended("a", "w", Status::wrong)}})) == R"({
  "a/v": {"latency": {"value": 12500.0, "lower_value": 12000.0, "upper_value": 13000.0}}
}
)");
}

TEST_CASE("Bencher's version 1 has every cost, and neither version has a disturbed time") {
  Result quiet = timed("a", "v", 12.5), disturbed = timed("a", "w", 900);
  quiet.schedule_us = disturbed.schedule_us = 7;
  quiet.schedule_scratch_bytes = 5'000'000'000;
  disturbed.workspace_bytes = 64;
  disturbed.disturbed = true;
  Runs runs = runs_of({{quiet, disturbed, ended("a", "x", Status::wrong)}});
  runs[0].file.networks = {
      {.network = "n", .cloud = "c", .step = "inference", .replayed_us = 20},
      {.network = "n", .cloud = "c", .step = "training", .replayed_us = 900, .disturbed = true}};
  CHECK(skeleton(bencher_report(runs), "\n").size() == 4);
  CHECK(!contains(bencher_report(runs), "900"));
  CHECK(
      bencher_v1_report(runs) ==
      "{\n"
      R"(  "a/v": [{"measures": {"latency": {"value": 12500.0, "lower_value": 12000.0, "upper_value": 13000.0}, )"
      R"("schedule-ns": {"value": 7000.0}, "pack-ns": {"value": 0.0}, "workspace-bytes": {"value": 0}, )"
      R"("schedule-bytes": {"value": 0}, "schedule-scratch-bytes": {"value": 5000000000}, )"
      R"("packed-bytes": {"value": 0}}}],)"
      "\n"
      R"(  "a/w": [{"measures": {"workspace-bytes": {"value": 64}, "schedule-bytes": {"value": 0}, )"
      R"("packed-bytes": {"value": 0}}}],)"
      "\n"
      R"(  "n/c/fp32/inference": [{"measures": {"latency": {"value": 20000.0}}}])"
      "\n}\n");
}

TEST_CASE("the page has every picture and fetches nothing") {
  const std::string page = html_report(named_everywhere("name"));
  for (const char* part :
       {"Cases won", "µs against input rows", "µs against channels", "2000 GB/s, 50.0 TFLOP/s",
        "class=\"sheet heat\"", "name ×2 (1→1)", "20.0 µs, 80%", "0.25 of the bound", "d=\"M1 0.5h2\"",
        "1.7 on average", "after, µs against before, µs"}) {
    INFO(part);
    CHECK(contains(page, part));
  }
  for (const char* fetch : {"http", "src=", "url(", "@import", "<link"}) CHECK(!contains(page, fetch));
  CHECK(count_of(page, "href=\"#") == count_of(page, "href="));
}

TEST_CASE("no results, no times and boundless errors leave every chart finite") {
  Runs runs = named_everywhere("x");
  runs[1].file.results[0].time_us->median = 0;
  runs[1].file.results[1].error->bound_ratio = std::numeric_limits<double>::infinity();
  runs[1].file.results[2].time_us.reset();
  runs[1].file.clouds["empty"] = {0, 1, std::vector<int64_t>(28), {}};
  for (const Runs& odd : {runs, runs_of({{}})}) {
    const std::string page = html_report(odd);
    const std::string body = page.substr(page.find("<body>"));
    CHECK(!has_nan(body));
    for (const char* broken : {"=\"inf", "-inf", "width=\"-"}) CHECK(!contains(body, broken));
  }
  CHECK(contains(markdown_report(runs_of({{}})), "0 cases: no results"));
}

TEST_CASE("Markdown of thousands of results fits in a comment and says what it left out") {
  std::vector<Result> results;
  for (int i = 0; i < 1000; ++i) {
    results.push_back(timed(text("{}/{}", std::string(50, '<'), i), "v", 10));
    results.push_back(ended(results.back().case_id, "w", Status::wrong));
  }
  const std::string page = markdown_report(runs_of({results, results}));
  CHECK(page.size() < 65'536);
  CHECK(count_of(page, " more; the HTML and CSV reports") == 3);

  Runs crowded = named_everywhere(std::string(300, '#'));
  ResultFile& file = crowded[0].file;
  file.results.insert(file.results.end(), results.begin(), results.end());
  for (size_t i = 0; i < 200; ++i) {
    file.results[file.results.size() - 1 - i].disturbed = true;
    file.networks.push_back(file.networks.front());
    file.environment.labels[text("label{}", i)] = "#";
  }
  CHECK(markdown_report(Runs(40, crowded[0])).size() < 65'536);
}

TEST_CASE("a variant keeps its colour between charts, and shares it with no other in one") {
  std::vector<Result> results;
  for (char name = 'a'; name <= 'l'; ++name) results.push_back(timed("case", {name}, name));
  const Runs runs = runs_of({results});
  const html::Palette palette(contests_of(runs[0].file));
  CHECK(palette.colours_of({"c", "k"}) == std::vector<size_t>{2, 0});
  CHECK(palette.colours_of({"k", "c", "a"}) == std::vector<size_t>{1, 2, 0});
}

TEST_CASE("an axis holds its values and has a readable number of ticks") {
  Random random(2);
  for (int round = 0; round < 300; ++round) {
    const double low = std::pow(10, random.real(-6, 6));
    const double high = low * std::pow(10, random.real() * random.real(0, 12));
    const html::LogAxis axis({low, high, 0}, 100, 500);
    INFO(low << " to " << high);
    CHECK((axis.pixel(low) > 100 && axis.pixel(high) < 500));
    for (const bool binary : {false, true}) {
      CHECK((axis.ticks(binary).size() >= 2 && axis.ticks(binary).size() <= 9));
    }
  }
}

TEST_CASE("auto wins a case only where the variant that it picked was not timed") {
  Result picker = timed("a", kAutoName, 9);
  picker.config = "quick-tile64";
  const Result quick = timed("a", "quick", 10);
  const Result slow = timed("a", "slow", 20);
  CHECK(fastest_of({&picker, &quick, &slow}) == &quick);
  CHECK(fastest_of({&picker, &quick, &slow}, &quick) == &slow);
  CHECK(fastest_of({&picker, &slow}) == &picker);
}
