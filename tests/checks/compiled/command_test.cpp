#include <cct/stages.h>
#include <sys/wait.h>
#include <torch/csrc/jit/api/module.h>

#include <fstream>
#include <sstream>

#include "base/text.h"
#include "support.h"

namespace cct {
namespace {

std::string text_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

class VerifyCommand : public ::testing::Test {
 protected:
  void SetUp() override {
    save("reference.pt", "(x * self.gain).round()");
    save("same.pt", "(self.gain * x).round()");
    save("other.pt", "(x * self.gain).round() + x - x.detach()");
  }

  void save(const std::string& file, const std::string& result) const {
    torch::jit::Module module("Saved");
    module.register_parameter("gain", at::full({3}, 0.5).requires_grad_(), /*is_buffer=*/false);
    module.define("def forward(self, x):\n  return " + result + "\n");
    module.save(scratch_ / file);
  }

  // Its output, and then "exit N".
  std::string run(const std::string& arguments) const {
    const std::string command = "cd " + shell_quote(scratch_ / "") + " && " +
                                shell_quote(CCT_PROGRAM) + " verify " + arguments + " >log 2>&1";
    // NOLINTNEXTLINE(bugprone-command-processor): the shell is how users run it.
    const int status = std::system(command.c_str());
    return text_of(scratch_ / "log") + "exit " + std::to_string(WEXITSTATUS(status));
  }

  const ScratchDirectory& scratch() const { return scratch_; }

 private:
  ScratchDirectory scratch_;
};

auto Exits(int status, const std::string& text) {
  return ::testing::AllOf(HasSubstr(text), ::testing::EndsWith("exit " + std::to_string(status)));
}

TEST_F(VerifyCommand, ComparesTwoSavedModels) {
  EXPECT_THAT(run("reference.pt same.pt --shape 2x3"), Exits(0, "1 pass"));
  EXPECT_THAT(run("reference.pt other.pt --shape 2x3 --json out.json"),
              Exits(1, "grad(x) differs"));
  EXPECT_THAT(text_of(scratch() / "out.json"), HasSubstr("value_mismatch"));
  EXPECT_THAT(run("reference.pt other.pt --shape 2x3 --level forward"), Exits(0, "1 pass"));
}

TEST_F(VerifyCommand, RunsChecksOnOneModelWithInputsFromAFile) {
  save_tensors(scratch() / "inputs.pt", {{"x", values({5, 1, 2})}});
  EXPECT_THAT(run("reference.pt --inputs inputs.pt --checks stages --stages all"),
              Exits(1, "In phase fusion, node aten::round"));
}

TEST_F(VerifyCommand, FailsWhenItComparedNothingUnlessThatIsExpected) {
  save("nothing.pt", "None");
  for (const std::string models : {"nothing.pt nothing.pt", "nothing.pt --compiler optimized"}) {
    std::filesystem::remove(scratch() / "known.jsonl");
    EXPECT_THAT(run(models + " --shape 3 --write-expect known.jsonl"), Exits(1, "1 unchecked"));
    EXPECT_THAT(run(models + " --shape 3 --expect known.jsonl"), Exits(0, "1 expected_failure"));
  }
}

TEST_F(VerifyCommand, KeepsTheExpectationsOfOtherModels) {
  EXPECT_THAT(run("reference.pt other.pt --shape 2x3 --write-expect known.jsonl"), Exits(1, ""));
  EXPECT_THAT(run("reference.pt same.pt --shape 2x3 --write-expect known.jsonl"), Exits(0, ""));
  EXPECT_THAT(run("reference.pt other.pt --shape 2x3 --expect known.jsonl"),
              Exits(0, "1 expected_failure"));
  save("other.pt", "(x * self.gain).round()");
  EXPECT_THAT(run("reference.pt other.pt --shape 2x3 --expect known.jsonl"),
              Exits(1, "1 unexpected_pass"));
}

TEST_F(VerifyCommand, SavesNoTensorsOverItsInputs) {
  const std::string stages = "reference.pt --checks stages --stages all --save-tensors saved ";
  save_tensors(scratch() / "inputs.pt", {{"x", values({5, 1, 2})}});
  run(stages + "--inputs inputs.pt");
  const std::filesystem::path taken = *std::filesystem::directory_iterator(scratch() / "saved");
  std::filesystem::rename(scratch() / "inputs.pt", taken);
  const std::string inputs = text_of(taken);
  EXPECT_THAT(run(stages + "--inputs " + shell_quote(taken.string())),
              Exits(1, "--inputs names the same file"));
  EXPECT_EQ(text_of(taken), inputs);
}

TEST_F(VerifyCommand, RefusesBadUsageAndUnreadableFiles) {
  std::ofstream(scratch() / "text.pt2") << "no package";
  EXPECT_THAT(run("reference.pt absent.pt --shape 3"), Exits(2, "absent.pt: cannot open"));
  EXPECT_THAT(run("reference.pt text.pt2 --shape 3"),
              Exits(2, "text.pt2: not a TorchScript module, an AOT"));
  EXPECT_THAT(run("reference.pt same.pt --inputs text.pt2"), Exits(2, "not a file of tensors"));
  EXPECT_THAT(run("reference.pt same.pt --shape 3xx"), Exits(2, "--shape 3xx"));
  EXPECT_THAT(run("reference.pt same.pt"), Exits(2, "--inputs"));
  for (const char* flag :
       {"--compiler fused", "--shard 1/2", "--jobs 2", "--strict", "--stages cse"}) {
    EXPECT_THAT(run(std::string("reference.pt same.pt --shape 3 ") + flag),
                Exits(2, "has no effect"));
  }
}

}  // namespace
}  // namespace cct
