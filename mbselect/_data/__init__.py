"""From what the caller passes to a typed table: reading, then coding, then storage."""
