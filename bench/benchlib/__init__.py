"""What the benchmarks share. bench/run puts this and tests/harness on the path."""
