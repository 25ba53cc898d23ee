"""The results as a person reads them: tables, the status, the report and the dashboard. Names no study."""
