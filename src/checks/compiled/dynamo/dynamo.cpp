#include "checks/compiled/dynamo/dynamo.h"

namespace cct {
namespace {

const DynamoApi* the_dynamo = nullptr;

}  // namespace

const DynamoApi* dynamo() { return the_dynamo; }

void set_dynamo(const DynamoApi& implementation) { the_dynamo = &implementation; }

}  // namespace cct
