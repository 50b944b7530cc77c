"""What the stages share: paths, specs, traces and cross-validation."""
