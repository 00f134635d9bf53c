#include <cct/gtest.h>

int main(int argc, char** argv) { return cct::run_tests(argc, argv); }
