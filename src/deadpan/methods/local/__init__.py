"""`local`: WM-SAR's world model with a fine-tuned encoder in the agents' roles."""
