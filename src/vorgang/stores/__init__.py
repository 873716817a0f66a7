"""One module for each database. The SQL that they share is in `sql`."""
