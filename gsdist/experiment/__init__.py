"""From an experiment file to folds and tasks, a run, a result store and predictions."""
