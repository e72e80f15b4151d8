"""The subcommands of miniclust-perf. Each module has add_options(parser) and run(options)."""
