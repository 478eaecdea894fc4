"""A benchmark a module. Its docstring is its title, and its `run()` returns a `harness.Table`.

It runs in an empty directory, and raises `harness.Skipped` (see `harness.need`) if it cannot run here.
"""
