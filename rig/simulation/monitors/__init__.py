"""The rules that watch a run for what no check asked about."""
