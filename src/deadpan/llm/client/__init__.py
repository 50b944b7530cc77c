"""The HTTP client: connections, retries and rate limiting."""
