"""Each module here has a function `run(bench)`, and is named in `benchmarks.__main__.SUITES`."""
