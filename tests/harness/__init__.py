"""What whole-program tests and benchmarks stand on. Everything here runs under tests/isolate."""
