"""The `rig` command, with one module for each subcommand."""
