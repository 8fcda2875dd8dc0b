"""One run: the step loop, its live state, the systems that change it, checks, monitors and saves."""
