#include <cct/cct.h>

#include "families/faults.h"
#include "families/shared_samples.h"

namespace cct::opinfo {
namespace {

constexpr const char* kStoredOnly = "gradients reach only the elements that a sparse result stores";

at::Tensor half_zeros(SampleBuilder& s) { return s.values({2, 2}, {1.5, 0, -2, 0}); }

struct Compressed {
  const char* name = "";
  const char* indices = "";  // How the overloads' names begin.
  bool blocked = false;
};

constexpr std::array kCompressedLayouts = {
    Compressed{.name = "csr", .indices = "crow_col"},
    Compressed{.name = "csc", .indices = "ccol_row"},
    Compressed{.name = "bsr", .indices = "crow_col", .blocked = true},
    Compressed{.name = "bsc", .indices = "ccol_row", .blocked = true}};

// Adds the arguments that only some constructors take.
void add_constructor_sample(SampleBuilder& s, Arguments args) {
  if (takes(s, "size")) args.push_back(kw("size", Ints{2, 2}));
  if (takes(s, "dtype")) args.push_back(kw("dtype", s.dtype()));
  s.add_arguments("antidiagonal", std::move(args));
}

Samples compressed_parts(bool blocked) {
  return [blocked](SampleBuilder& s) {
    add_constructor_sample(s, {integers({3}, {0, 1, 2}), integers({2}, {1, 0}),
                               s.constant(blocked ? Ints{2, 1, 1} : Ints{2})});
  };
}

void coordinate_parts(SampleBuilder& s) {
  add_constructor_sample(s, {integers({2, 2}, {0, 1, 1, 0}), s.tensor({2})});
}

}  // namespace

CCT_REGISTER(sparse, registry) {
  const auto op = [&](const std::string& name) { return registry.op(name).dtypes({at::kFloat}); };

  op("aten::to_dense").samples([](SampleBuilder& s) { s.add("already_dense", s.tensor({2, 2})); });
  op("aten::_sparse_mm").samples([](SampleBuilder& s) {
    s.add("already_dense", s.tensor({2, 3}), s.tensor({3, 2}));
  });
  op("aten::to_dense_backward").samples([](SampleBuilder& s) {
    s.add("already_dense", s.tensor({2, 2}), s.constant({2, 2}));
  });
  op("aten::to_sparse").nonsmooth(kStoredOnly).samples([](SampleBuilder& s) {
    s.add("matrix", half_zeros(s));
  });
  op("aten::to_sparse.sparse_dim").nonsmooth(kStoredOnly).samples([](SampleBuilder& s) {
    s.add("sparse_rows", half_zeros(s), 1);
  });

  op("aten::sparse_coo_tensor.indices")
      .samples(coordinate_parts)
      .expect(reads_values("data_ptr", "the size"))
      .expect(sparse_values_cut_off());
  for (const char* name :
       {"aten::sparse_coo_tensor.indices_size", "aten::_sparse_coo_tensor_unsafe"}) {
    op(name).samples(coordinate_parts).expect(sparse_values_cut_off());
  }
  op("aten::_validate_sparse_coo_tensor_args")
      .samples(coordinate_parts)
      .expect(reads_values("data_ptr", "indices out of range"));

  for (const char* name : {"aten::_sparse_compressed_tensor_unsafe",
                           "aten::_validate_sparse_compressed_tensor_args"}) {
    op(name).samples([](SampleBuilder& s) {
      add_constructor_sample(s, {integers({3}, {0, 1, 2}), integers({2}, {1, 0}), s.constant({2}),
                                 kw("layout", at::kSparseCsr)});
    });
  }
  for (const Compressed& layout : kCompressedLayouts) {
    op(c10::str("aten::to_sparse_", layout.name))
        .nonsmooth(kStoredOnly)
        .samples([layout](SampleBuilder& s) {
          Arguments args = {half_zeros(s)};
          if (layout.blocked) args.emplace_back(Ints{2, 1});
          s.add_arguments("matrix", std::move(args));
        });
    const std::string tensor = c10::str("sparse_", layout.name, "_tensor");
    const Samples parts = compressed_parts(layout.blocked);
    op(c10::str("aten::", tensor, ".", layout.indices, "_value"))
        .samples(parts)
        .expect(reads_values("item", "the size"));
    op(c10::str("aten::", tensor, ".", layout.indices, "_value_size")).samples(parts);
    op(c10::str("aten::_", tensor, "_unsafe")).samples(parts);
    op(c10::str("aten::_validate_", tensor, "_args")).samples(parts);
  }
}

}  // namespace cct::opinfo
