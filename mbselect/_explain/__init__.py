"""What is said about a selection: reasons, effects, and audits of leaks and of the rows."""
