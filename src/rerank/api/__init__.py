"""The library's functions, one for each command. Each imports only what it needs: torch is slow."""
