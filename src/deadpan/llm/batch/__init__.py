"""The OpenAI Batch format and API."""
