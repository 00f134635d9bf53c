#pragma once

#include <c10/core/Storage.h>

// Note [A wrapper has two storages]
// Every way to a tensor's data pointer reads `TensorImpl::storage_`, and a null one segfaults. So
// that member holds the sealed storage, which throws. But `is_alias_of` reads a data pointer too,
// through the virtual `storage()`, and is legal. So that returns a stand-in, which is shared by the
// wrappers whose elements share memory. It is full of 0xFF: whoever reads it gets NaN or -1, and
// the run ends in a mismatch. The check then repeats the run with no stand-ins, to see who it was,
// and so it does whenever the subject's own code asks for one. Those that went to `is_alias_of` are
// lent again in the next repeat.

// Note [Overlap queries]
// `at::assert_no_overlap` and its kin are legal too, but go to the member. Once one has thrown, the
// run is made again with wrappers that watch who asks for their `numel`, as such a query does
// first. They then put their stand-in in the member, until `has_storage` is called from anywhere
// else, as every way to the data pointer does first.

namespace cct {

const c10::Storage& sealed_storage();
const c10::Storage& empty_storage();
bool is_wrapper_storage(const c10::Storage& storage);

c10::Storage stand_in_for(const c10::Storage& real);

// Whether `storage()` may return a stand-in now. Tells the running check that it was asked.
bool lend_stand_in(uintptr_t caller);

// Whether the caller is working for `at::get_overlap_status`. Slow.
bool is_in_overlap_query();

// For LibTorch's stack trace fetcher, which is not told the error's message: whether the c10::Error
// under construction is one that a storage throws for its data pointer.
bool is_throwing_for_data_pointer();

// Teaches that function what such a throw looks like. The fetcher must be in place.
void learn_data_pointer_throw();

}  // namespace cct
