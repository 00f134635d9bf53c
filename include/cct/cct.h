#pragma once

// Checking and registering operators. Modules, models and GoogleTest have headers of their own.
#include <cct/check.h>
#include <cct/registry.h>
#include <cct/subclass.h>
