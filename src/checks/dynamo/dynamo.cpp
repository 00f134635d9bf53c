#include "checks/dynamo/dynamo.h"

namespace cct {
namespace {

const DynamoApi* the_dynamo = nullptr;

}  // namespace

const DynamoApi* dynamo() { return the_dynamo; }

void set_dynamo(const DynamoApi& implementation) { the_dynamo = &implementation; }

void PythonSubject::without_compiling(c10::function_ref<void()> body) const {
  dynamo()->uncompiled(body);
}

}  // namespace cct
