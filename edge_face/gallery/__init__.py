"""The SQLite store, its migrations and the visit log; matching, clustering and merging."""
