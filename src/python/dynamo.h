#pragma once

namespace cct {

// Gives the library its `dynamo()`.
void attach_dynamo();

}  // namespace cct
