"""Score a method's rationales against a dataset's reference explanations."""
