"""The other tools that mbselect is compared with."""
