#include "modules/faults.h"
#include "modules/modules.h"

namespace cct::opinfo {
namespace {

constexpr int64_t kInputSize = 2;
constexpr int64_t kHidden = 3;
constexpr int64_t kEmbedding = 4;

// Joins an LSTM's two hidden states, which a sample holds apart.
constexpr auto kForward = []<class Impl>(Impl& layer, const Stack& args) -> c10::IValue {
  const at::Tensor& input = args.at(0).toTensor();
  if (args.size() == 1) return layer.forward(input);
  if constexpr (std::is_same_v<Impl, nn::LSTMImpl> || std::is_same_v<Impl, nn::LSTMCellImpl>) {
    return layer.forward(input, std::tuple(args[1].toTensor(), args.at(2).toTensor()));
  } else {
    return layer.forward(input, args[1].toTensor());
  }
};

// `states` has the sizes of each hidden state. The sample that gives none comes first, since it is
// the quicker to repeat in every variation.
template <class Module>
Entry recurrent(Registry& registry, const std::string& name, std::function<Module()> make_module,
                const Ints& input, const std::vector<Ints>& states) {
  const auto samples = [=](SampleBuilder& s) {
    s.add("zero_state", s.tensor(input));
    if (states.empty()) return;
    std::vector<Argument> args = {s.tensor(input)};
    for (const Ints& sizes : states) args.emplace_back(s.tensor(sizes));
    s.add_arguments("given_state", args);
  };
  return add_module(registry, module_subject("nn." + name, std::move(make_module), kForward,
                                             {"input", "hx", "cx"}))
      .samples(samples)
      .dtypes(kFloatOnly);
}

template <class Options>
Options unbiased() {
  return Options(kInputSize, kHidden).bias(false);
}

template <class Options>
Options deep_and_both_ways() {
  return Options(kInputSize, kHidden).num_layers(2).bidirectional(true);
}

Entry with_cell_faults(Entry entry) {
  return entry
      .expect(
          written_in_place("aten::add_.Tensor",
                           "the cells add the input's projection to the hidden state's in place"))
      .expect(tangent_written_in_place());
}

Entry with_transformer_faults(Entry entry) {
  ExpectedFailure splits_its_projection = lazy_lists_stay_on_cpu();
  splits_its_projection.until = "2.14";
  return entry.dtypes(kFloatOnly)
      .expect(layer_norm_terms_in_place())
      .expect(bias_added_in_place())
      .expect(tangent_written_in_place())
      .expect(splits_its_projection);
}

at::Tensor sequence(SampleBuilder& s, int64_t length) { return s.tensor({length, 1, kEmbedding}); }

void source(SampleBuilder& s) { s.add("sequence", sequence(s, 2)); }

void source_and_target(SampleBuilder& s) { s.add("sequences", sequence(s, 2), sequence(s, 3)); }

// With one input that requires grad, there are no variations for subsets of them.
void one_differentiable(SampleBuilder& s) {
  s.add("sequences", sequence(s, 2), sequence(s, 3).detach());
}

template <class Options>
Options layer_options(double dropout = 0) {
  return Options(kEmbedding, /*nhead=*/2).dim_feedforward(3).dropout(dropout);
}

}  // namespace

CCT_REGISTER(nn_recurrent, registry) {
  const Ints step = {2, kInputSize};
  const Ints state = {2, kHidden};
  const ExpectedFailure no_unsafe_split = lazy_throws(
      "forward",
      "unsafe_split, which parts the gates, is not functionalized, and lazy has no as_strided");
  with_cell_faults(recurrent(registry, "RNNCell", make<nn::RNNCell>(unbiased<nn::RNNCellOptions>()),
                             step, {state}));
  with_cell_faults(recurrent(registry, "GRUCell", make<nn::GRUCell>(unbiased<nn::GRUCellOptions>()),
                             step, {state}))
      .expect(no_unsafe_split);
  with_cell_faults(recurrent(registry, "LSTMCell",
                             make<nn::LSTMCell>(unbiased<nn::LSTMCellOptions>()), step, {}))
      .expect(no_unsafe_split);

  const Ints steps = {2, 1, kInputSize};
  const Ints states = {4, 1, kHidden};
  const auto gru = make<nn::GRU>(deep_and_both_ways<nn::GRUOptions>());
  const auto rnn = make<nn::RNN>(deep_and_both_ways<nn::RNNOptions>().dropout(0.4));
  const std::array entries = {recurrent(registry, "GRU", gru, steps, {states}),
                              recurrent(registry, "RNN", rnn, steps, {}),
                              recurrent(registry, "RNN.eval", in_eval(rnn), steps, {})};
  for (const Entry& entry : entries) {
    with_cell_faults(entry).expect(lazy_lists_stay_on_cpu());
  }
  recurrent(registry, "LSTM", make<nn::LSTM>(deep_and_both_ways<nn::LSTMOptions>()), steps,
            {states, states})
      .expect(second_order_in_place("mkldnn_rnn_layer_differentiable_backward",
                                    "MkldnnRnnLayerBackward0"))
      .expect(lazy_lists_stay_on_cpu());
}

CCT_REGISTER(nn_attention, registry) {
  const auto attend_to_self = [](nn::MultiheadAttentionImpl& attention, const at::Tensor& x) {
    return attention.forward(x, x, x);
  };
  const auto self = nn::MultiheadAttentionOptions(kEmbedding, 2).bias(false);
  add_module(registry,
             module_subject("nn.MultiheadAttention.self", make<nn::MultiheadAttention>(self),
                            attend_to_self, {"input"}))
      .samples(source)
      .dtypes(kFloatOnly)
      .expect(lazy_lists_stay_on_cpu());

  const auto attend = [](nn::MultiheadAttentionImpl& attention, const auto& query, const auto& key,
                         const auto& value, const auto& padding, const auto& mask) {
    return attention.forward(query, key, value, padding, /*need_weights=*/true, mask);
  };
  const auto cross = nn::MultiheadAttentionOptions(kEmbedding, 2).kdim(3).vdim(3).add_bias_kv(true);
  add_module(registry,
             module_subject("nn.MultiheadAttention", make<nn::MultiheadAttention>(cross), attend,
                            {"query", "key", "value", "key_padding_mask", "attn_mask"}))
      .samples([](SampleBuilder& s) {
        s.add("masked", sequence(s, 2), s.tensor({3, 1, 3}), s.tensor({3, 1, 3}),
              integers({1, 3}, {0, 0, 1}).to(at::kBool), s.constant({2, 3}));
      })
      .dtypes(kFloatOnly)
      .expect(bias_added_in_place())
      .expect(tangent_written_in_place());

  const auto encoder_layer = layer_options<nn::TransformerEncoderLayerOptions>(/*dropout=*/0.2);
  const auto layer = make<nn::TransformerEncoderLayer>(encoder_layer);
  for (const Entry& entry : train_and_eval(registry, "TransformerEncoderLayer", layer)) {
    with_transformer_faults(entry).samples(source);
  }
  const Names decoded = {"tgt", "memory"};
  const auto decoder_layer = layer_options<nn::TransformerDecoderLayerOptions>();
  with_transformer_faults(module_entry(registry, "TransformerDecoderLayer",
                                       make<nn::TransformerDecoderLayer>(decoder_layer), decoded))
      .samples(source_and_target);

  // These options hold a layer, so they cannot be made before the workers fork.
  const std::function encoder = [] {
    const auto options = layer_options<nn::TransformerEncoderLayerOptions>();
    return make<nn::TransformerEncoder>(nn::TransformerEncoderOptions(options, 1))();
  };
  const std::function decoder = [=] {
    return make<nn::TransformerDecoder>(nn::TransformerDecoderOptions(decoder_layer, 1))();
  };
  with_transformer_faults(module_entry(registry, "TransformerEncoder", encoder)).samples(source);
  with_transformer_faults(module_entry(registry, "TransformerDecoder", decoder, decoded))
      .samples(one_differentiable);

  const auto whole = nn::TransformerOptions(kEmbedding, 2, 1, 1).dim_feedforward(3).dropout(0);
  with_transformer_faults(
      module_entry(registry, "Transformer", make<nn::Transformer>(whole), {"src", "tgt"}))
      .samples(one_differentiable);
}

}  // namespace cct::opinfo
