"""The ledger: the SQL database that holds the truth. No other package speaks SQL."""
