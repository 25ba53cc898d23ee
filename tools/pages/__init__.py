"""The report and the dashboard, which share their tables, charts and templates."""
