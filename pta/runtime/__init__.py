"""What surrounds the work: the console, files, pictures, workers, limits and budgets."""
