"""What `train`, `predict` and `evaluate` do for each task. The modules have the same functions."""
