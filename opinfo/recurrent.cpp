#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

// Each run is dozens of calls, so few tensors require grad, and few samples have biases.
constexpr int64_t kFeatures = 2;
constexpr Domain kParameters{.low = -1, .high = 1};

struct Cell {
  const char* name = "";
  int64_t gates = 1;
  bool has_cell_state = false;
};

constexpr std::array kCells = {Cell{.name = "aten::rnn_tanh"}, Cell{.name = "aten::rnn_relu"},
                               Cell{.name = "aten::gru", .gates = 3},
                               Cell{.name = "aten::lstm", .gates = 4, .has_cell_state = true}};

Argument hidden_state(SampleBuilder& s, const Cell& cell, const Ints& sizes) {
  if (cell.has_cell_state) return Tensors{s.constant(sizes), s.constant(sizes)};
  return s.constant(sizes);
}

at::Tensor gate_weights(SampleBuilder& s, const Cell& cell) {
  return s.constant({cell.gates * kFeatures, kFeatures}, kParameters);
}

Tensors layer_weights(SampleBuilder& s, const Cell& cell) {
  return {gate_weights(s, cell), gate_weights(s, cell).requires_grad_()};
}

// Weights and biases for two layers in two directions: enough slots for a covering set.
Tensors deep_weights(SampleBuilder& s, const Cell& cell) {
  const int64_t rows = cell.gates * kFeatures;
  Tensors weights;
  for (const int64_t inputs : {kFeatures, kFeatures, 2 * kFeatures, 2 * kFeatures}) {
    weights.insert(weights.end(),
                   {s.constant({rows, inputs}, kParameters), gate_weights(s, cell),
                    s.constant({rows}, kParameters), s.constant({rows}, kParameters)});
  }
  return weights;
}

Samples cell_steps(const Cell& cell) {
  return [cell](SampleBuilder& s) {
    s.add("no_bias", s.tensor({2, kFeatures}), hidden_state(s, cell, {2, kFeatures}),
          gate_weights(s, cell), gate_weights(s, cell));
    s.add("bias", s.constant({1, kFeatures}), hidden_state(s, cell, {1, kFeatures}),
          gate_weights(s, cell), gate_weights(s, cell), none, s.tensor({cell.gates * kFeatures}));
  };
}

Samples padded_sequences(const Cell& cell) {
  return [cell](SampleBuilder& s) {
    s.add("two_steps", s.constant({1, 2, kFeatures}), hidden_state(s, cell, {1, 1, kFeatures}),
          layer_weights(s, cell), /*has_biases=*/false, /*num_layers=*/1, /*dropout=*/0.0,
          /*train=*/true, /*bidirectional=*/false, /*batch_first=*/true);
    s.add("deep", s.tensor({2, 1, kFeatures}), hidden_state(s, cell, {4, 1, kFeatures}),
          deep_weights(s, cell),
          /*has_biases=*/true, /*num_layers=*/2, /*dropout=*/0.25, /*train=*/true,
          /*bidirectional=*/true, /*batch_first=*/false);
  };
}

Samples packed_sequences(const Cell& cell) {
  return [cell](SampleBuilder& s) {
    s.add("two_lengths", s.constant({3, kFeatures}), /*batch_sizes=*/integers({2}, {2, 1}),
          hidden_state(s, cell, {1, 2, kFeatures}), layer_weights(s, cell), /*has_biases=*/false,
          /*num_layers=*/1, /*dropout=*/0.0, /*train=*/true, /*bidirectional=*/false);
    s.add("deep", s.tensor({3, kFeatures}), /*batch_sizes=*/integers({2}, {2, 1}),
          hidden_state(s, cell, {4, 2, kFeatures}), deep_weights(s, cell),
          /*has_biases=*/true, /*num_layers=*/2, /*dropout=*/0.0, /*train=*/false,
          /*bidirectional=*/true);
  };
}

void packings(SampleBuilder& s) {
  s.add("time_first", s.tensor({3, 2, kFeatures}), /*lengths=*/integers({2}, {3, 1}), false);
  s.add("batch_first", s.tensor({2, 3}), /*lengths=*/integers({2}, {2, 2}), true);
}

const ExpectedFailure kGatesSummedInPlace = {
    .rule = "inplace_into_plain",
    .reason = "the cells add the input's projection to the hidden state's in place",
    .at = "aten::add_.Tensor"};

const ExpectedFailure kFusedGatesSummedInPlace = {
    .rule = "inplace_into_plain",
    .reason =
        "mkldnn_rnn_layer_differentiable_backward adds the hidden state's projection to the "
        "input's in place",
    .checks = "double_backward",
    .at = "aten::add_.Tensor",
    .node = "MkldnnRnnLayerBackward0"};

const ExpectedFailure kReadsBatchSizes = reads_values("data_ptr", "the batch size at each step");

const ExpectedFailure kUnpacksIntoZeros = {
    .rule = "inplace_into_plain",
    .reason = "_pack_padded_sequence_backward copies the gradient into a tensor from at::zeros",
    .at = "aten::copy_"};

}  // namespace

CCT_REGISTER(recurrent, registry) {
  const auto op = [&](const std::string& name) { return registry.op(name).dtypes({at::kFloat}); };

  for (const Cell& cell : kCells) {
    const std::string name = cell.name;
    const Entry step = op(name + "_cell").samples(cell_steps(cell)).expect(kGatesSummedInPlace);
    const Entry padded = op(name + ".input").samples(padded_sequences(cell));
    const Entry packed = op(name + ".data")
                             .samples(packed_sequences(cell))
                             .expect(kGatesSummedInPlace)
                             .expect(kReadsBatchSizes);
    // Of the layers, a padded LSTM alone has a fused kernel.
    padded.expect(cell.has_cell_state ? kFusedGatesSummedInPlace : kGatesSummedInPlace);
    if (cell.gates == 1) continue;
    // Gates are activated in place.
    step.expect(tangent_written_in_place());
    packed.expect(tangent_written_in_place());
    if (!cell.has_cell_state) padded.expect(tangent_written_in_place());
  }
  op("aten::_thnn_differentiable_gru_cell_backward").samples([](SampleBuilder& s) {
    s.add("no_bias", s.tensor({1, kFeatures}), s.constant({1, 3 * kFeatures}),
          s.constant({1, 3 * kFeatures}), s.constant({1, kFeatures}), none, none);
  });
  op("aten::_thnn_differentiable_lstm_cell_backward").samples([](SampleBuilder& s) {
    s.add("no_bias", s.tensor({1, kFeatures}), none, s.constant({1, 4 * kFeatures}),
          s.constant({1, 4 * kFeatures}), none, none, s.constant({1, kFeatures}),
          s.constant({1, kFeatures}));
  });

  op("aten::_pack_padded_sequence")
      .samples(packings)
      .expect(kReadsBatchSizes)
      .expect(kUnpacksIntoZeros);
  op("aten::_pack_padded_sequence_backward")
      .samples(
          backward_of("aten::_pack_padded_sequence", packings, {{"batch_sizes", saved_output(1)}}))
      .expect(kReadsBatchSizes)
      .expect(kUnpacksIntoZeros);
  op("aten::_pad_packed_sequence")
      .samples([](SampleBuilder& s) {
        s.add("longer", s.tensor({3, kFeatures}), /*batch_sizes=*/integers({2}, {2, 1}),
              /*batch_first=*/true, /*padding_value=*/0.5, /*total_length=*/3);
      })
      .expect(kReadsBatchSizes)
      .expect({.rule = "inplace_into_plain",
               .reason = "_pad_packed_sequence copies the data into a tensor from at::full",
               .at = "aten::copy_"});
}

}  // namespace cct::opinfo
