"""Calls to language models: prompts, the cache, transport and spending."""
