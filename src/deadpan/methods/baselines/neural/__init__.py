"""The neural baselines: four networks that share one training loop."""
