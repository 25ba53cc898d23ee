"""The views as a person reads them. The TOML files here define each table once, for every medium."""
