"""Products of a model with a watcher, which turn questions about whole runs into reachability and cycles."""
