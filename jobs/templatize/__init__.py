"""Making templates from Math23K and Ape210K records. Where a record's meaning is in doubt, it is rejected."""
