"""The rules that only a run can check. Importing these modules, for their pages, loads no engine."""
