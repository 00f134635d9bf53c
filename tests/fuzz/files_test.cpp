#include "base/files.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "compare/closeness.h"
#include "fuzz/listing.h"
#include "fuzz/program_file.h"
#include "fuzz/source.h"
#include "programs.h"

namespace cct::fuzz {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string fixture() { return read_text_file("format1.json").value(); }

std::string refusal_of(std::string_view from, std::string_view to) {
  return std::string(
      decode_program(absl::StrReplaceAll(fixture(), {{from, to}})).status().message());
}

TEST(ProgramFile, OpensFormat1) {
  const Program program = decode_program(fixture()).value();
  EXPECT_EQ(program.seed, 7);
  EXPECT_TRUE(run(program)[0].toTensor().equal(at::tensor({41.0F, 42.0F, 50.0F})));
  const Provenance provenance = decode_provenance(fixture()).value();
  EXPECT_EQ(provenance.check, "backward");
  EXPECT_EQ(provenance.settings.at("level"), "forward");
}

TEST(ProgramFile, KeepsGeneratedProgramsAsTheyAre) {
  for (const Program& program : generated_programs()) {
    const absl::StatusOr<std::string> text = encode_program(program);
    ASSERT_TRUE(text.ok()) << text.status() << "\n" << listing(program);
    const absl::StatusOr<Program> decoded = decode_program(*text);
    ASSERT_TRUE(decoded.ok()) << decoded.status() << "\n" << *text;
    EXPECT_EQ(listing(*decoded), listing(program));
    EXPECT_FALSE(
        find_mismatch(run(*decoded)[0].toTensor(), run(program)[0].toTensor(), Tolerance{}))
        << *text;
  }
}

TEST(ProgramFile, SaysWhatIsWrongAndWhere) {
  EXPECT_THAT(refusal_of("\"format\":1", "\"format\":2"), HasSubstr("format"));
  EXPECT_THAT(refusal_of("aten::cat", "aten::caat"),
              AllOf(HasSubstr("nodes[0]"), HasSubstr("aten::cat")));
  EXPECT_THAT(refusal_of(R"({"use":"v0"})", R"({"use":"v2"})"),
              AllOf(HasSubstr("nodes[1]"), HasSubstr("earlier value")));
  EXPECT_THAT(refusal_of(",3,0]", ",3]"), HasSubstr("3 arguments"));
  EXPECT_THAT(refusal_of(",3,0]", R"(,3,{"use":"x0"}])"), HasSubstr("dim"));
  EXPECT_THAT(refusal_of(R"("name":"c1")", R"("name":"x0")"), HasSubstr("leaves[1]"));
  EXPECT_THAT(refusal_of(R"(["v2"])", "[]"), HasSubstr("outputs"));
  EXPECT_THAT(refusal_of("\"nodes\":[", "\"nodes\":[["), HasSubstr("line"));
}

TEST(Graphviz, MarksOnlyTheOffendingNodeAndEscapesText) {
  const std::string dot = graphviz(decode_program(fixture()).value(), 1, "a \"b\"");
  EXPECT_THAT(dot,
              AllOf(HasSubstr("v1 [style=filled, color=red"), Not(HasSubstr("v2 [style=filled")),
                    HasSubstr("c1 -> v0"), HasSubstr(R"(label="a \"b\"")")));
}

TEST(Source, SpellsListsAndSeveralResults) {
  EXPECT_THAT(standalone_source(decode_program(fixture()).value(), nullptr, {}, "title").value(),
              AllOf(HasSubstr(R"(v0 = call("aten::cat", {cct::Tensors{x0, c1}})[0];)"),
                    HasSubstr("v1_1 = results1[1];"), HasSubstr("program({x0});")));
}

TEST(Source, CanBeWrittenForEveryGeneratedProgram) {
  for (const Program& program : generated_programs()) {
    EXPECT_EQ(standalone_source(program, nullptr, {}, "").status(), absl::OkStatus())
        << listing(program);
  }
}

}  // namespace
}  // namespace cct::fuzz
