#include <cct/cct.h>

#include "families/backward.h"
#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

// Adds a view operator and its `_copy` twin, which functionalization puts in its place.
// Returns the view's entry.
Entry view_and_copy(Registry& registry, const std::string& name, const Samples& samples) {
  std::string twin = name;
  twin.insert(std::min(name.find('.'), name.size()), "_copy");
  registry.op(twin).samples(samples);
  return registry.op(name).samples(samples);
}

void whole_tensor(SampleBuilder& s) {
  s.add("matrix", s.tensor({2, 3}));
  s.add("scalar", s.tensor({}));
  s.add("empty", s.tensor({0, 2}));
}

void matrices(SampleBuilder& s) {
  s.add("matrix", s.tensor({2, 3}));
  s.add("batch", s.tensor({2, 1, 3}));
}

void new_shape(SampleBuilder& s) {
  s.add("split_dim", s.tensor({2, 4}), Ints{2, 2, 2});
  s.add("inferred", s.tensor({2, 3}), Ints{-1});
  s.add("scalar", s.tensor({}), Ints{1, 1});
  s.add("empty", s.tensor({0, 2}), Ints{2, 0});
}

void two_dims(SampleBuilder& s) {
  s.add("outer", s.tensor({2, 1, 3}), 0, -1);
  s.add("same_dim", s.tensor({2, 3}), 1, 1);
  s.add("scalar", s.tensor({}), 0, -1);
}

void expansions(SampleBuilder& s) {
  s.add("stretch", s.tensor({2, 1}), Ints{2, 3});
  s.add("new_dim", s.tensor({3}), Ints{2, -1});
  s.add("scalar", s.tensor({}), Ints{2});
  s.add("to_empty", s.tensor({1, 2}), Ints{0, 2});
}

void diagonals(SampleBuilder& s) {
  s.add("main", s.tensor({3, 4}));
  s.add("batch", s.tensor({2, 2, 3}), kw("offset", -1), kw("dim1", 2), kw("dim2", 0));
  s.add("outside", s.tensor({2, 2}), kw("offset", 3));
}

void selections(SampleBuilder& s) {
  s.add("column", s.tensor({2, 3}), 1, 2);
  s.add("element", s.tensor({3}), 0, -1);
}

void slices(SampleBuilder& s) {
  s.add("stepped", s.tensor({2, 5}), 1, 1, 5, 2);
  s.add("from_the_end", s.tensor({4}), 0, -3, 9);
  s.add("empty", s.tensor({3}), 0, 2, 1);
}

void narrowings(SampleBuilder& s) {
  s.add("columns", s.tensor({2, 4}), 1, 1, 2);
  s.add("from_the_end", s.tensor({4}), 0, -2, 2);
  s.add("empty", s.tensor({3}), 0, 3, 0);
}

void sliding_windows(SampleBuilder& s) {
  s.add("overlapping", s.tensor({2, 5}), 1, 3, 1);
  s.add("with_gaps", s.tensor({5}), 0, 2, 3);
  s.add("scalar", s.tensor({}), 0, 1, 1);
}

// A strided input would show the view the gaps between its elements, so the first sample, which
// gets that variation, views one element.
void restridings(SampleBuilder& s) {
  s.add("repeated", s.tensor({2, 3}), Ints{2, 2}, Ints{0, 0});
  s.add("transposed", s.tensor({6}), Ints{2, 3}, Ints{1, 2});
  s.add("overlapping", s.tensor({5}), Ints{2, 3}, Ints{1, 1}, /*storage_offset=*/1);
  s.add("empty", s.tensor({3}), Ints{0}, Ints{1});
}

const ExpectedFailure kSqueezeRewritesConjugateView = {
    .rule = "resize",
    .reason =
        "the conjugate fallback takes this in-place view for a write: it squeezes a copy, resizes "
        "the view and copies back, over other elements of a strided base",
    .samples = "*+conj",
    .variants = "inplace",
    .at = "aten::resize_"};

}  // namespace

CCT_REGISTER(views, registry) {
  view_and_copy(registry, "aten::alias", whole_tensor);

  view_and_copy(registry, "aten::_neg_view", whole_tensor);
  view_and_copy(registry, "aten::t", whole_tensor);
  view_and_copy(registry, "aten::lift_fresh", whole_tensor).expect(lift_returns_its_input());
  registry.op("aten::lift").samples(whole_tensor).expect(lift_returns_its_input());
  view_and_copy(registry, "aten::detach", [](SampleBuilder& s) {
    s.add("matrix", s.tensor({2, 3})).nonsmooth("it cuts the gradient on purpose");
  });
  for (const char* name :
       {"aten::conj", "aten::resolve_conj", "aten::resolve_neg", "aten::real", "aten::ravel",
        "aten::atleast_1d", "aten::atleast_2d", "aten::atleast_3d"}) {
    any_shape(registry, name);
  }
  aliases(registry,
          {"aten::atleast_1d.Sequence", "aten::atleast_2d.Sequence", "aten::atleast_3d.Sequence"},
          [](SampleBuilder& s) { s.add("two_ranks", Tensors{s.tensor({}), s.tensor({2})}); });

  for (const char* name : {"aten::_conj", "aten::_conj_copy", "aten::imag", "aten::view_as_real"}) {
    registry.op(name).dtypes({at::kComplexFloat}).samples(whole_tensor);
  }
  registry.op("aten::view_as_real_copy")
      .dtypes({at::kComplexFloat})
      .samples(whole_tensor)
      .expect(derivative_throws("matrix+conj",
                                "it resolves a conjugate input, but its forward derivative calls "
                                "view_as_real on the unresolved tangent",
                                "forward_ad"));
  registry.op("aten::view_as_complex").real_only().samples([](SampleBuilder& s) {
    s.add("pairs", s.tensor({3, 2}));
    s.add("one_pair", s.tensor({2}));
  });
  registry.op("aten::view_as_complex_copy").real_only().samples([](SampleBuilder& s) {
    s.add("pairs", s.constant({3, 2}));  // It refuses an input that requires grad.
  });

  view_and_copy(registry, "aten::view", new_shape);
  view_and_copy(registry, "aten::view.dtype", [](SampleBuilder& s) {
    s.add("same_dtype", s.constant({2, 2}), s.dtype());
    s.add("bytes", s.constant({2, 2}), at::kByte);
  });
  aliases(registry, {"aten::_unsafe_view", "aten::_reshape_copy"}, new_shape);
  registry.op("aten::reshape").samples(new_shape).samples([](SampleBuilder& s) {
    s.add("must_copy", s.tensor({2, 3}).t(), Ints{6});
  });
  view_and_copy(registry, "aten::_reshape_alias", [](SampleBuilder& s) {
    s.add("one_element", s.tensor({1}), Ints{1, 1}, Ints{1, 1});
    s.add("matrix", s.tensor({6}), Ints{2, 3}, Ints{3, 1});
  });
  aliases(registry, {"aten::view_as", "aten::reshape_as"},
          [](SampleBuilder& s) { s.add("split_dim", s.tensor({2, 4}), s.constant({2, 2, 2})); });
  registry.op("aten::flatten.using_ints").samples(whole_tensor).samples([](SampleBuilder& s) {
    s.add("last_two", s.tensor({2, 2, 2}), 1, 2);
    s.add("one_dim", s.tensor({2, 2}), 1, 1);
  });
  registry.op("aten::unflatten.int").samples([](SampleBuilder& s) {
    s.add("inferred", s.tensor({2, 4}), 1, Ints{-1, 2});
  });

  view_and_copy(registry, "aten::squeeze", [](SampleBuilder& s) {
    s.add("two_ones", s.tensor({1, 3, 1}));
    s.add("scalar", s.tensor({}));
  });
  view_and_copy(registry, "aten::squeeze.dim", [](SampleBuilder& s) {
    s.add("one", s.tensor({2, 1, 2}), 1);
    s.add("not_one", s.tensor({2, 1}), 0);
    s.add("scalar", s.tensor({}), -1);
  }).expect(kSqueezeRewritesConjugateView);
  view_and_copy(registry, "aten::squeeze.dims", [](SampleBuilder& s) {
    s.add("mixed", s.tensor({1, 3, 1}), Ints{0, 1});
    s.add("no_dims", s.tensor({1, 2}), Ints{});
  }).expect(kSqueezeRewritesConjugateView);
  view_and_copy(registry, "aten::unsqueeze", [](SampleBuilder& s) {
    s.add("middle", s.tensor({2, 3}), 1);
    s.add("scalar", s.tensor({}), -1);
  });
  view_and_copy(registry, "aten::expand", expansions);
  registry.op("aten::broadcast_to").samples(expansions);
  registry.op("aten::expand_as").samples([](SampleBuilder& s) {
    s.add("stretch", s.tensor({2, 1}), s.constant({2, 2, 3}));
  });
  registry.op("aten::broadcast_tensors").samples([](SampleBuilder& s) {
    s.add("both_grow", Tensors{s.tensor({2, 1}), s.tensor({3})});
  });

  view_and_copy(registry, "aten::transpose.int", two_dims);
  aliases(registry, {"aten::swapaxes", "aten::swapdims", "aten::movedim.int", "aten::moveaxis.int"},
          two_dims);
  view_and_copy(registry, "aten::permute", [](SampleBuilder& s) {
    s.add("rotate", s.tensor({2, 1, 3}), Ints{-1, 0, 1});
    s.add("scalar", s.tensor({}), Ints{});
  });
  aliases(registry, {"aten::movedim.intlist", "aten::moveaxis.intlist"},
          [](SampleBuilder& s) { s.add("two_dims", s.tensor({2, 1, 3}), Ints{0, 1}, Ints{2, 0}); });
  aliases(registry, {"aten::mT", "aten::mH", "aten::adjoint"}, matrices);
  aliases(registry, {"aten::numpy_T", "aten::matrix_H"}, first_of(matrices));

  view_and_copy(registry, "aten::diagonal", diagonals);
  registry.op("aten::linalg_diagonal").samples(diagonals);
  registry.op("aten::diagonal_backward").samples(backward_of("aten::diagonal", diagonals));
  view_and_copy(registry, "aten::select.int", selections);
  registry.op("aten::select_backward").samples(backward_of("aten::select.int", selections));
  view_and_copy(registry, "aten::slice.Tensor", [](SampleBuilder& s) {
    slices(s);
    s.add("everything", s.tensor({3}));
  });
  registry.op("aten::slice_backward").samples(backward_of("aten::slice.Tensor", slices));
  registry.op("aten::slice_inverse")
      .samples([](SampleBuilder& s) {
        s.add("one_element", s.tensor({1}), s.constant({1}));
        s.add("everything", s.tensor({2, 3}), s.constant({2, 3}), 1, 0, 3);
        s.add("prefix", s.constant({4}).slice(0, 0, 2).requires_grad_(), s.constant({4}), 0, 0, 2);
      })
      .expect(derivative_throws(
          "one_element+strided",
          "set_fw_grad asserts that the base of this view is not itself a view", "forward_ad"));
  registry.op("aten::narrow").samples(narrowings);
  registry.op("aten::narrow_copy")
      .samples(narrowings)
      .expect(
          {.rule = "error",
           .reason = "its formula slices up to start + length without wrapping a negative start",
           .checks = "backward,double_backward,gradcheck",
           .samples = "from_the_end",
           .since = "2.9"});
  registry.op("aten::narrow.Tensor")
      .samples(
          [](SampleBuilder& s) { s.add("columns", s.tensor({2, 4}), 1, integers({}, {1}), 2); })
      .expect(reads_values("item", "where the view starts"));
  view_and_copy(registry, "aten::unfold", sliding_windows);
  registry.op("aten::unfold_backward")
      .samples(
          backward_of("aten::unfold", sliding_windows, {{"dim", saved_argument("dimension")}}));
  view_and_copy(registry, "aten::as_strided", restridings);
}

}  // namespace cct::opinfo
