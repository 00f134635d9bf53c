#include "sample/case_file.h"

#include <ATen/ATen.h>
#include <absl/strings/str_cat.h>
#include <cct/case_file.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/json_text.h"
#include "base/random.h"
#include "sample/value_codec.h"
#include "subject/slots.h"

namespace cct {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

std::string clone_of(std::string_view tensor) {
  return absl::StrCat(R"({"op":"aten::clone","args":[{"tensor":{)", tensor, "}}]}");
}

at::Tensor tensor_from(std::string_view members, uint64_t seed = 0) {
  return parse_case(clone_of(members), seed).sample.args[0].toTensor();
}

// The first error from reading and then decoding the text.
std::string error_in(const std::string& text) {
  const CaseList list = read_case_text("f", text);
  if (!list.errors.empty()) return list.errors.front();
  return std::string(decode_case(list.records.front(), 0).status().message());
}

Case case_of(std::string_view op, std::vector<Argument> args) {
  const SubjectPtr subject = operator_subject(op);
  return {.name = "x", .subject = subject, .sample = make_sample(*subject, "x", std::move(args))};
}

std::string bits_of(const at::Tensor& tensor) {
  return {static_cast<const char*>(tensor.storage().data()), tensor.storage().nbytes()};
}

// Encodes and decodes the case, expects the same tensors and the same line, and returns the copy.
Sample round_trip(const Case& original) {
  const std::string line = encode_case(original).value();
  const auto [subject, sample] = parse_case(line);
  EXPECT_EQ(encode_case({.name = original.name, .subject = subject, .sample = sample}).value(),
            line);
  const auto before = flatten_outputs(original.sample.args);
  const auto after = flatten_outputs(sample.args);
  EXPECT_EQ(after.size(), before.size()) << line;
  const auto facts = [](const at::Tensor& t) {
    return std::tuple(t.scalar_type(), t.sizes().vec(), t.strides().vec(), t.storage_offset(),
                      t.is_conj(), t.is_neg(), t.requires_grad(), bits_of(t),
                      t.unsafeGetTensorImpl()->is_wrapped_number());
  };
  for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    EXPECT_EQ(facts(after[i].tensor), facts(before[i].tensor)) << line;
    EXPECT_EQ(after[i].tensor.is_alias_of(after[0].tensor),
              before[i].tensor.is_alias_of(before[0].tensor));
  }
  return sample;
}

TEST(CaseFile, OpensFormat1) {
  const CaseList list = read_case_files({"cases_format_1.jsonl"});
  ASSERT_THAT(list.errors, IsEmpty());
  ASSERT_EQ(list.records.size(), 5);
  std::vector<Sample> samples;
  samples.reserve(list.records.size());
  for (const CaseRecord& record : list.records) samples.push_back(decode_case(record, 0)->sample);
  const auto tensor = [&](size_t line, size_t arg) { return samples[line].args[arg].toTensor(); };

  EXPECT_EQ(list.records[0].line, 2);
  EXPECT_TRUE(tensor(0, 0).equal(at::arange(1.0, 5.0).view({2, 2})));
  EXPECT_THAT(tensor(0, 0).strides(), ElementsAre(1, 2));
  EXPECT_TRUE(tensor(0, 0).requires_grad());
  EXPECT_TRUE(samples[0].args[3].toBool());
  EXPECT_TRUE(tensor(1, 0).is_conj());
  EXPECT_EQ(tensor(1, 0)[0].item<c10::complex<float>>(), c10::complex<float>(1, 2));
  EXPECT_TRUE(tensor(1, 1).unsafeGetTensorImpl()->is_wrapped_number());
  EXPECT_TRUE(tensor(2, 0).is_alias_of(tensor(2, 1)));
  EXPECT_EQ(tensor(2, 1).as_strided({}, {}, 3).item<double>(), 4);
  EXPECT_EQ(samples[2].nonsmooth, "a kink");
  EXPECT_TRUE(tensor(3, 0).is_neg());
  EXPECT_TRUE(tensor(3, 0).ge(1).all().item<bool>());
  EXPECT_THAT(samples[3].unused_outputs, ElementsAre(1));
  EXPECT_TRUE(tensor(4, 0).to_dense().equal(at::tensor({6.0F, 0.0F, 5.0F})));
}

TEST(CaseFile, RefusesANewerFormatWhole) {
  const CaseList list = read_case_text("f", "{\"format\": 2}\n{\"op\": \"aten::sin\"}\nnew syntax");
  EXPECT_THAT(list.errors, ElementsAre(HasSubstr("f:1: format 2 is newer")));
  EXPECT_THAT(list.records, IsEmpty());
}

TEST(CaseFile, NamesCasesWhateverTheLayoutAndSpelling) {
  const CaseList list = read_case_text("f", R"({"op": "torch.ops.aten.sin.default"}

    {"op": "aten.sin"} {"op": "aten::cos", "name": "aten::sin/1"})");
  const auto named = [](const char* name) { return Field(&CaseRecord::name, name); };
  EXPECT_THAT(list.records,
              ElementsAre(named("aten::sin/0"), named("aten::sin/2"), named("aten::sin/1")));
}

TEST(CaseFile, KeepsTheGoodCasesBesideTheBad) {
  const CaseList list = read_case_text("f", R"({"op": "aten::sin", "name": "a"}
{"op": "aten::gathr"}
{"op": "aten::sin", "name": "a"}
{"op": "aten::sin", "kwarg": {}}
{"name": "b"}
{"op": "aten::sin", "name": "b"})");
  EXPECT_EQ(list.records.size(), 2);
  EXPECT_THAT(
      list.errors,
      ElementsAre(HasSubstr("'aten::gather'"), "f:3: the name \"a\" is taken by the case at f:1",
                  "f:4: unknown key \"kwarg\". Did you mean 'kwargs'?", "f:5: \"op\" is missing"));
  EXPECT_EQ(error_in(" \n"), "f: there is no case in it");
}

TEST(CaseFile, ReadsValuesHoweverTheyAreWritten) {
  const at::Tensor expected = at::arange(1.0, 7.0).view({2, 3});
  for (const char* members : {R"("dtype":"float32","sizes":[2,3],"values":[1,2,3,4,5,6])",
                              R"("dtype":"float","sizes":[2.0,3],"values":[[1,2,3],[4,5,6e0]])",
                              R"("values":[[1,2,3],[4,5,6]],"dtype":"torch.float32")"}) {
    EXPECT_TRUE(tensor_from(members).equal(expected)) << members;
  }
  EXPECT_EQ(tensor_from(R"("dtype":"int8","values":-128)").item<int>(), -128);
  EXPECT_EQ(tensor_from(R"("dtype":"complex64","sizes":[],"values":[1,2])").dim(), 0);
  EXPECT_EQ(tensor_from(R"("dtype":"complex64","sizes":[],"values":[[1,2]])").dim(), 0);
  EXPECT_EQ(tensor_from(R"("dtype":"float32","sizes":[2,0,3],"values":[[],[]])").dim(), 3);
  EXPECT_TRUE(tensor_from(R"("dtype":"half","values":[NaN,"nan"])").isnan().all().item<bool>());
}

TEST(CaseFile, SeedsOmittedValuesByRunAndName) {
  const char* members = R"("dtype":"float32","sizes":[8])";
  EXPECT_TRUE(tensor_from(members, 1).equal(tensor_from(members, 1)));
  EXPECT_FALSE(tensor_from(members, 1).equal(tensor_from(members, 2)));
  const CaseList twins = read_case_text("f", clone_of(members) + clone_of(members));
  EXPECT_FALSE(decode_case(twins.records[0], 0)
                   ->sample.args[0]
                   .toTensor()
                   .equal(decode_case(twins.records[1], 0)->sample.args[0].toTensor()));
}

TEST(CaseFile, LaysOutExpandedAndOverlappingTensors) {
  EXPECT_TRUE(tensor_from(R"("dtype":"int64","values":[[1,2],[2,3]],"strides":[1,1])")
                  .equal(at::arange(1, 4).unfold(0, 2, 1)));
  const at::Tensor expanded = tensor_from(R"("dtype":"float32","sizes":[3,2],"strides":[0,1])");
  EXPECT_EQ(expanded.storage().nbytes(), 2 * sizeof(float));
}

TEST(CaseFile, RefusesBadTensors) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {R"("dtype":"flaot32","sizes":[])", "Did you mean 'float32'?"},
      {R"("dtype":"qint8","sizes":[])", "qint8"},
      {R"("sizes":[])", "\"dtype\" is missing"},
      {R"("dtype":"float32")", "\"sizes\" is missing"},
      {R"("dtype":"float32","size":[])", "Did you mean 'sizes'?"},
      {R"("dtype":"float32","sizes":[-1])", "0 or more"},
      {R"("dtype":"float32","sizes":[2,2],"values":[1,2,3])", "take 4, but there are 3"},
      {R"("dtype":"float32","sizes":[2,1],"values":[[1,2]])", "nested as [1, 2]"},
      {R"("dtype":"float32","values":[[1,2],[3]])", "a row of 2"},
      {R"("dtype":"float32","values":[1,null])", "expected a number, but found null"},
      {R"("dtype":"float32","values":[1,"2"])", "expected a number"},
      {R"("dtype":"float32","values":[1e39])", "does not fit float32"},
      {R"("dtype":"float16","values":[70000])", "does not fit float16"},
      {R"("dtype":"uint8","values":[-1])", "-1 does not fit uint8"},
      {R"("dtype":"int64","values":[9223372036854775808])", "does not fit int64"},
      {R"("dtype":"int64","values":[1.5])", "integer, but found 1.5"},
      {R"("dtype":"int64","values":[NaN])", "integer, but found NaN"},
      {R"("dtype":"bool","values":[2])", "true or false"},
      {R"("dtype":"complex64","values":[1,2,3])", "[re, im] pairs"},
      {R"("dtype":"int64","sizes":[],"requires_grad":true)", "cannot require grad"},
      {R"("dtype":"float32","sizes":[],"conj":true)", "complex dtype"},
      {R"("dtype":"float32","sizes":[2],"strides":[1,1])", "1 sizes but 2 strides"},
      {R"("dtype":"float32","values":[1,2],"strides":[0])", "value 1 shares its memory"},
      {R"("dtype":"float32","sizes":[2],"range":[1,0])", "low < high"},
      {R"("dtype":"float32","sizes":[100000,100000])", "limit of 67108864 elements"},
      {R"("dtype":"float32","sizes":[2],"strides":[1000000000000])", "limit of"},
      {R"("dtype":"float32","sizes":[4294967296,4294967296])", "overflow"},
  };
  for (const auto& [members, cause] : cases) {
    EXPECT_THAT(error_in("\n" + clone_of(members)),
                testing::AllOf(testing::StartsWith("f:2: argument 'self': "), HasSubstr(cause)));
  }
}

TEST(CaseFile, RefusesBadArguments) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {R"("args":[1])", "argument 'dim' is missing"},
      {R"("args":[1,0,true,null,0])", "too many"},
      {R"("args":[1,0],"kwargs":{"keepdims":true})", "Did you mean 'keepdim'?"},
      {R"("args":[1,0],"kwargs":{"dim":0})", "in both"},
      {R"("args":[1,[0,"a"]])", "argument 'dim': element 1: expected"},
      {R"("args":[[1,2],0])", "{\"tensor\": ...} or a number"},
      {R"("args":[{"dtype":"float32","sizes":[]},0])", "put it inside"},
      {R"("args":[1,0],"kwargs":{"dtype":6})", "a dtype such as"},
      {R"("args":{})", "an array"},
  };
  for (const auto& [members, cause] : cases) {
    EXPECT_THAT(error_in(absl::StrCat(R"({"op":"aten::sum.dim_IntList",)", members, "}")),
                HasSubstr(cause));
  }
  EXPECT_THAT(error_in(R"({"op":"aten::to_dense","args":[{"sparse":{"layout":"sparse_coo",
      "sizes":[3],"indices":{"dtype":"int64","values":[[3]]},
      "values":{"dtype":"float32","values":[5]}}}]})"),
              HasSubstr("found index 3"));
  EXPECT_THROW(parse_case(R"({"op":"aten::sin"})"), c10::Error);
}

TEST(CaseFile, ReadsArgumentsByTheSchemasTypes) {
  const Stack pool = parse_case(R"({"op":"aten::avg_pool2d","args":[1.5,3]})").sample.args;
  EXPECT_THAT(pool[1].toIntVector(), ElementsAre(3, 3));
  EXPECT_TRUE(pool[5].toBool());
  const Stack full = parse_case(R"({"op":"aten::full","args":[[2],"-inf"],"kwargs":
      {"dtype":"double","layout":"torch.strided","device":"cpu"}})")
                         .sample.args;
  EXPECT_EQ(full[1].toDouble(), -INFINITY);
  EXPECT_EQ(full[2].toScalarType(), at::kDouble);
  EXPECT_EQ(full[3].toLayout(), at::kStrided);
  EXPECT_TRUE(full[4].toDevice().is_cpu());
}

TEST(EncodeCase, KeepsEveryDtypesBits) {
  Random random(1);
  for (const c10::ScalarType dtype :
       {at::kFloat, at::kDouble, at::kHalf, at::kBFloat16, at::kComplexFloat, at::kComplexDouble,
        at::kBool, at::kByte, at::kChar, at::kShort, at::kInt, at::kLong, at::kFloat8_e5m2,
        at::kFloat8_e5m2fnuz, at::kFloat8_e4m3fnuz, at::kFloat8_e8m0fnu, at::kFloat4_e2m1fn_x2}) {
    round_trip(case_of("aten::clone", {random.tensor({500}, dtype, {.low = -99, .high = 99})}));
  }
  // 7.038531e-26 is the float whose shortest digits round to its neighbour by way of a double.
  round_trip(case_of("aten::clone", {at::tensor({0x1.5c87fap-84F, -0.0F, 1e-45F, 3.4028235e38F,
                                                 INFINITY, -INFINITY, NAN})}));
  round_trip(case_of("aten::clone", {at::tensor({INT64_MIN, INT64_MAX})}));
}

TEST(DecodeCase, RefusesWhatASettingOrAScaleCannotBe) {
  const std::string call =
      R"({"op":"aten::clone","args":[{"tensor":{"dtype":"float8_e8m0fnu","values":[)";
  EXPECT_THAT(error_in(call + "-2]}}]}"), HasSubstr("-2 does not fit float8_e8m0fnu"));
  EXPECT_THAT(error_in(call + R"(2]}}],"on_cpu":["slef"]})"), HasSubstr("Did you mean 'self'?"));
  EXPECT_THAT(error_in(call + R"(2]}}],"autocast":"int32"})"), HasSubstr("float16 or bfloat16"));
}

TEST(EncodeCase, KeepsLayoutsAndAliases) {
  Random random(2);
  const at::Tensor x = random.tensor({4, 6}, at::kFloat);
  const at::Tensor z = random.tensor({3}, at::kComplexFloat);
  for (const at::Tensor& view :
       {x.t(), x.slice(1, 1, 6, 2), x[2], x[0][0].expand({2, 2}), x.unfold(1, 3, 1),
        x.narrow(0, 2, 0), z.conj(), at::imag(z.conj()), x.clone().requires_grad_()}) {
    round_trip(case_of("aten::clone", {view}));
  }
  round_trip(case_of("aten::cat", {Tensors{x[1], x.clone(), x, x}}));
  round_trip(case_of("aten::add.Tensor", {at::real(z), z.conj()}));
}

TEST(EncodeCase, KeepsOtherArguments) {
  const at::Tensor x = at::ones({2, 2});
  EXPECT_TRUE(round_trip(case_of("aten::add.Tensor", {x, 2, kw("alpha", 1.0)})).args[2].isDouble());
  round_trip(case_of("aten::add.Tensor", {x, 2.0}));
  EXPECT_EQ(round_trip(case_of("aten::clone", {x, c10::MemoryFormat::ChannelsLast}))
                .args[1]
                .toMemoryFormat(),
            c10::MemoryFormat::ChannelsLast);
  Case indexed = case_of("aten::index.Tensor", {x, OptionalTensors{none, integers({1}, {0})}});
  indexed.sample.unused_outputs = {0};
  indexed.sample.nonsmooth = "say \"why\"\n";
  const Sample copy = round_trip(indexed);
  EXPECT_TRUE(copy.args[1].isOptionalTensorList());
  EXPECT_EQ(copy.unused_outputs, indexed.sample.unused_outputs);
  EXPECT_EQ(copy.nonsmooth, indexed.sample.nonsmooth);
}

TEST(EncodeCase, KeepsSparseTensors) {
  const at::Tensor x = at::eye(3);
  for (const at::Tensor& sparse : {x.to_sparse(), x.to_sparse_csc()}) {
    const at::Tensor copy =
        parse_case(encode_case(case_of("aten::clone", {sparse})).value()).sample.args[0].toTensor();
    EXPECT_EQ(copy.layout(), sparse.layout());
    EXPECT_TRUE(copy.to_dense().equal(x));
  }
}

TEST(EncodeCase, WritesShortLines) {
  EXPECT_EQ(encode_case(case_of("aten::sum.dim_IntList", {at::tensor({0.1F}), 0})).value(),
            R"({"name":"x","op":"aten::sum.dim_IntList","args":[{"tensor":)"
            R"({"dtype":"float32","sizes":[1],"values":[0.1]}},[0]]})");
}

TEST(EncodeCase, SaysWhatHasNoText) {
  const at::Tensor quantized = at::quantize_per_tensor(at::ones({1}), 0.1, 0, at::kQInt8);
  EXPECT_EQ(encode_case(case_of("aten::clone", {quantized})).status().message(),
            "argument 'self': a quantized tensor has no text");
}

TEST(ValueCodec, NeedsNoSchema) {
  const Stack values{3, 2.0, true, INFINITY * 1.0, "mean", Ints{1, 2}, Doubles{1.0}, c10::IValue()};
  TensorEncoder encoder(values);
  TensorDecoder decoder(0);
  for (const c10::IValue& value : values) {
    const c10::IValue copy =
        decode_value(parse_json(to_line(encode_value(value, nullptr, encoder))), nullptr, decoder);
    EXPECT_EQ(copy, value);
    EXPECT_EQ(copy.type()->str(), value.type()->str());
  }
}

}  // namespace
}  // namespace cct
