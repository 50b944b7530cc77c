"""SEVADE: the analyst agents and the rationale adjudicator."""
