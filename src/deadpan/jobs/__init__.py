"""The interface that a workspace's flows/ use. See docs/extend.md."""
